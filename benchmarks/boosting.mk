.PHONY: xgboost lightgbm

xgboost: ## Compare XGBoost's training on the simulated GPU with its CPU's
lightgbm: ## The same for LightGBM
xgboost lightgbm: $(INSTALLED) simulator
	$(BIN)/python benchmarks/corpus/fetch.py $(CORPUS) $@
	$(BIN)/python -m benchmarks.boosting $@ $(CORPUS)/$@ $(ARGS)
