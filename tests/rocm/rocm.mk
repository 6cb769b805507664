# AMD's own ROCm 7 over the simulated card. See docs/simulator.md.
.PHONY: rocm test-rocm

rocm: setup simulator build/tools/rocm/installed build/rocm/run ## Fetch ROCm 7 with its libraries (2.1 GB), and make build/rocm/run

build/tools/rocm/installed: | $(INSTALLED)
	$(BIN)/python -m tests.rocm.fetch

build/rocm/run: tests/rocm/run.sh
	install -D $< $@
