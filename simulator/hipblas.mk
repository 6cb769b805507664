# A hipBLAS that computes on the CPU, beside the simulator.
simulator: build/simulator/libhipblas.so

build/simulator/libhipblas.so: simulator/hipblas.c | build/simulator/libamdhip64.so
	$(CC) -O2 -march=native -Wall -Wextra -Werror -shared -fPIC -D__HIP_PLATFORM_AMD__ \
		-isystem $(HIP7_INCLUDE) $< -L$(@D) -lamdhip64 '-Wl,-rpath,$$ORIGIN' -o $@
