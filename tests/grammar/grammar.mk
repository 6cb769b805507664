FUZZ_SECONDS ?= 300
.PHONY: fuzz coverage-doc ptx-versions

fuzz: $(INSTALLED) ## Fuzz the PTX reader with atheris for FUZZ_SECONDS
	$(BIN)/pip install -q atheris
	mkdir -p build/fuzz/corpus
	$(BIN)/python -m tests.grammar.fuzz build/fuzz/corpus tests/grammar/seeds \
	    -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=build/fuzz/

coverage-doc: $(INSTALLED) ## Write docs/coverage.md from the instruction table
	$(BIN)/python -m tests.grammar.coverage_page

ptx-versions: $(INSTALLED) ## Check that what ptxas accepts in each PTX version compiles or is listed
	$(BIN)/python -m tests.grammar.versions
