"""XGBoost and LightGBM, which link the CUDA runtime statically, beside their CPU back ends."""
