# The runtime stub builds itself on first use; see docs/running.md.
.PHONY: facts support bench-stub layouts static-runtimes huge-grid

build/tools/libclang: | $(INSTALLED)
	$(BIN)/pip install -q --target $@ libclang==18.1.1

facts: build/tools/libclang ## Extract runtime_stub/facts/ from the vendors' headers (2 GB of downloads); APIS names some
	PYTHONPATH=$< $(BIN)/python -m tools.facts $(APIS)

support: $(INSTALLED) ## Write docs/support/, and count what works in each of the stub's libraries
	$(BIN)/python -m tools.support

bench-stub: llama-fetch ## Measure what the stub adds to a launch, a cuBLAS call and start-up
	$(BIN)/python -m benchmarks.stub.run $(CORPUS)/llama.cpp

layouts: $(INSTALLED) ## Add NVIDIA's new releases to the table of static runtimes
	$(BIN)/python -m tests.runtime_stub.update_layouts

static-runtimes: $(INSTALLED) simulator ## Run the test programs as nvcc builds them by default, and each release's static runtime
	$(BIN)/python benchmarks/corpus/fetch.py $(CORPUS) xgboost lightgbm gromacs bitsandbytes
	CORPUS=$(CORPUS) $(BIN)/pytest -q tests/runtime_stub/as_shipped.py

huge-grid: $(INSTALLED) simulator ## Run a grid of more than 2^32 threads in the simulator
	$(BIN)/pytest -q tests/runtime_stub/huge_grid.py
