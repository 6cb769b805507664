# The runtime stub builds itself on first use; see docs/running.md.
.PHONY: exports bench-stub

exports: $(INSTALLED) ## Refresh the lists of what the stub implements
	$(BIN)/python tests/runtime_stub/update_exports.py

bench-stub: llama-fetch ## Measure what the stub adds to a launch and to start-up
	$(BIN)/python -m benchmarks.stub.run $(CORPUS)/llama.cpp
