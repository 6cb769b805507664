.PHONY: faiss

faiss: $(INSTALLED) simulator ## Compare faiss's searches on the simulated GPU with its CPU's
	$(BIN)/python benchmarks/corpus/fetch.py $(CORPUS) faiss
	$(BIN)/python -u -m benchmarks.faiss $(CORPUS)/faiss $(ARGS)
