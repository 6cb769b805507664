# The simulator: a libamdhip64.so that runs code objects on the CPU. See docs/simulator.md.
LLVM := build/tools/llvm
LLVM_TOOLS := $(LLVM)/installed
LLVM_STATIC := build/tools/llvm-static
HIP7_INCLUDE := build/tools/hip7/include
SIMULATOR := build/simulator/libamdhip64.so

SIM_SOURCES := $(wildcard $(addprefix simulator/,machine/*.cpp isa/*.cpp hip/*.cpp))
SIM_OBJECTS := $(SIM_SOURCES:simulator/%.cpp=build/simulator/objects/%.o)
SIM_CXX := $(LLVM)/bin/clang++-22 --target=x86_64-linux-gnu
SIM_FLAGS = -std=c++20 -O2 -march=native -ffp-contract=off -fno-math-errno -fno-strict-aliasing \
	-fPIC -Wall -Wextra -Werror -MMD -MP -MF $@.d -Isimulator -isystem $(LLVM_STATIC)/include \
	-isystem $(HIP7_INCLUDE) -D__HIP_PLATFORM_AMD__

.PHONY: simulator bench-simulator
simulator: $(SIMULATOR) ## Build the simulator, build/simulator/libamdhip64.so
TEST_NEEDS += simulator build/tools/device-libs/installed

bench-simulator: simulator ## Measure the simulator's wave instructions a second
	$(BIN)/python -m benchmarks.simulator

$(LLVM_TOOLS): | $(INSTALLED)
	$(BIN)/python tests/tools/conda.py llvm libllvm22 llvm-tools=22 clang-22 lld=22

$(LLVM_STATIC)/installed: | $(INSTALLED)
	$(BIN)/python tests/tools/conda.py --no-deps llvm-static llvmdev=22 libstdcxx-devel_linux-64=16

build/tools/device-libs/installed: | $(INSTALLED)
	$(BIN)/python tests/tools/conda.py --no-deps device-libs rocm-device-libs=6.4.3

$(HIP7_INCLUDE): | $(INSTALLED)
	$(BIN)/python tests/tools/hip_headers.py 7

build/simulator/objects/%.o: simulator/%.cpp | $(LLVM_TOOLS) $(LLVM_STATIC)/installed $(HIP7_INCLUDE)
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(SIM_CXX) $(SIM_FLAGS) -c $< -o $@

# LLVM and the C++ library are linked in and hidden, so the result loads into any process.
# It is replaced by rename, which leaves running programs with the old one.
$(SIMULATOR): $(SIM_OBJECTS) simulator/exports.map
	@echo "link $@"
	@$(SIM_CXX) -fuse-ld=lld -shared -nostdlib++ $(SIM_OBJECTS) $(LLVM_STATIC)/lib/libLLVM*.a \
		$(LLVM_STATIC)/lib/gcc/*/*/libstdc++.a -lm -lpthread -o $@.$$$$ \
		-Wl,--gc-sections,--version-script=simulator/exports.map,-z,defs,-z,nodelete,-Bsymbolic \
		&& mv $@.$$$$ $@

-include $(SIM_OBJECTS:=.d)
