# Released packages: benchmarks/corpus/packages.json lists them. PACKAGES="faiss gromacs" picks some.
CORPUS ?= build/corpus
PACKAGES ?=

.PHONY: corpus corpus-fetch corpus-inspect

corpus-fetch: $(INSTALLED)
	$(BIN)/python benchmarks/corpus/fetch.py $(CORPUS) $(PACKAGES)

corpus-inspect: corpus-fetch ## Check inspect and extract on nine released packages (500 MB)
	$(BIN)/python tests/tools/conda.py --no-deps cuobjdump cuda-cuobjdump=12.9
	$(BIN)/python benchmarks/corpus/run.py inspect $(CORPUS) $(PACKAGES)

corpus: corpus-fetch ## Precompile those packages for gfx1100 and gfx942 (hours; it resumes)
	$(BIN)/python benchmarks/corpus/run.py precompile $(CORPUS) $(PACKAGES)
