# Every conformance case. See docs/conformance.md.
.PHONY: conformance
conformance: $(INSTALLED) $(if $(PTXC_HIP_LIBRARY),,simulator) ## Run every conformance case on six simulated targets, or on the GPU of PTXC_HIP_LIBRARY
	$(BIN)/python -m tests.conformance --seed 1 2 --jobs $$(nproc) $(ARGS)
