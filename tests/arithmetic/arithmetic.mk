# Seeded integer expressions. ARGS go to `python -m tests.arithmetic` (see its --help).
.PHONY: expressions
expressions: $(INSTALLED) $(if $(PTXC_HIP_LIBRARY),,simulator) ## Check 20,000 integer expressions against Python, with each of LLVMS
	set -e; for llvm in $(LLVMS); do echo "LLVM of $$llvm"; \
		PTXC_LLVM=$$llvm $(BIN)/python -m tests.arithmetic --jobs $$(nproc) $(ARGS); done
