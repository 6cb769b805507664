# ptxc's code beside a native compiler's. ARGS go to `python -m benchmarks.code` (see its --help).
.PHONY: bench-code bench-spills

bench-code: $(INSTALLED) simulator build/tools/llvm/installed build/tools/hip7/include ## Count ptxc's instructions over clang's and Triton's; PTX=DIR adds bench-spills
	$(BIN)/python -m benchmarks.code $(ARGS)
	$(if $(PTX),$(BIN)/python -m benchmarks.code.spills "$(PTX)")

bench-spills: $(INSTALLED) $(if $(PTX),,corpus-fetch) ## List the kernels under PTX=DIR, else of the corpus, that use scratch where ptxas does not
	$(if $(PTX),,$(BIN)/ptxc extract $(or $(addprefix $(CORPUS)/,$(PACKAGES)),$(CORPUS)) -o build/corpus-ptx)
	$(BIN)/python -m benchmarks.code.spills "$(or $(PTX),build/corpus-ptx)" $(ARGS)
