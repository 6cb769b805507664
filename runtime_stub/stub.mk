# The runtime stub builds itself on first use; see docs/running.md.
.PHONY: exports bench-stub layouts static-runtimes

exports: $(INSTALLED) ## Refresh the lists of what the stub implements
	$(BIN)/python tests/runtime_stub/update_exports.py

bench-stub: llama-fetch ## Measure what the stub adds to a launch and to start-up
	$(BIN)/python -m benchmarks.stub.run $(CORPUS)/llama.cpp

layouts: $(INSTALLED) ## Add NVIDIA's new releases to the table of static runtimes
	$(BIN)/python -m tests.runtime_stub.update_layouts

static-runtimes: $(INSTALLED) simulator ## Run the test programs as nvcc builds them by default, and each release's static runtime
	$(BIN)/python benchmarks/corpus/fetch.py $(CORPUS) xgboost lightgbm gromacs bitsandbytes
	CORPUS=$(CORPUS) $(BIN)/pytest -q tests/runtime_stub/as_shipped.py
