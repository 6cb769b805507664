"""Train and predict with XGBoost on the GPU and on the CPU."""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy as np
import xgboost

from benchmarks.boosting.data import Array, compare, samples


def predictions(device: str, x: Array, y: Array, settings: dict[str, Any]) -> Array:
    data = xgboost.DMatrix(x, y)
    # The GPU code drops a feature whose best split is too light, where the CPU takes the next best.
    common = {"device": device, "max_depth": 4, "min_child_weight": 0}
    model = xgboost.train(common | settings, data, num_boost_round=5)
    # Where it finds no GPU, it only warns.
    used = json.loads(model.save_config())["learner"]["generic_param"]["device"]
    if not used.startswith(device):
        sys.exit(f"XGBoost trained on {used}, not on {device}")
    return np.asarray(model.predict(xgboost.DMatrix(x)))


def main() -> None:
    x, y = samples()
    classes = np.digitize(y, (0, 1)).astype(np.float32)
    for objective, labels, more in (
        ("reg:squarederror", y, {}),
        ("binary:logistic", np.minimum(classes, 1), {}),
        ("multi:softprob", classes, {"num_class": 3}),
    ):
        settings = {"objective": objective, **more}
        compare(objective, *(predictions(each, x, labels, settings) for each in ("cuda", "cpu")))


if __name__ == "__main__":
    main()
