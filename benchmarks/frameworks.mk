.PHONY: frameworks

frameworks: $(INSTALLED) rocm ## Compare Python frameworks on the simulated GPU with the CPU; FRAMEWORKS=cupy picks some
	$(BIN)/python -u -m benchmarks.frameworks $(FRAMEWORKS) $(ARGS)
