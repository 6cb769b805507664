# Every conformance case. See docs/conformance.md.
.PHONY: conformance
conformance: $(INSTALLED) $(if $(PTXC_HIP_LIBRARY),,simulator) ## Run every conformance case with each of LLVMS, on six simulated targets, or on the GPU of PTXC_HIP_LIBRARY
	set -e; for llvm in $(LLVMS); do echo "LLVM of $$llvm"; \
		PTXC_LLVM=$$llvm $(BIN)/python -m tests.conformance --seed 1 2 --jobs $$(nproc) $(ARGS); done
