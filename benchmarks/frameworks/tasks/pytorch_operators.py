"""pytorch_operators.py COUNT: a seeded sample of PyTorch's operators, on the GPU and the CPU."""

import random
import re
import sys
import warnings
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

_UNREPEATABLE = re.compile(
    "empty|rand|dropout|normal|uniform|bernoulli|multinomial|exponential|geometric|cauchy|rrelu"
    "|fractional|lowrank"
)
_LEAST_ELEMENTS = 8


def elements(sample: Any) -> int:
    leaves = tree_leaves((sample.input, sample.args))
    return sum(each.numel() for each in leaves if torch.is_tensor(each))


def on_gpu(value: Any) -> Any:
    if torch.is_tensor(value):
        return value.cuda()
    return "cuda" if isinstance(value, str) and value == "cpu" else value


def compare(operator: Any) -> None:
    torch.manual_seed(0)
    samples = sorted(operator.sample_inputs("cpu", torch.float32), key=elements)
    sample = next((each for each in samples if elements(each) >= _LEAST_ELEMENTS), samples[-1])
    first, args, kwargs = tree_map(on_gpu, (sample.input, sample.args, sample.kwargs))
    got = operator(first, *args, **kwargs)
    want = operator(sample.input, *sample.args, **sample.kwargs)
    torch.testing.assert_close(got, want, check_device=False, rtol=1e-3, atol=1e-3, equal_nan=True)


def main(count: int) -> None:
    warnings.simplefilter("ignore")
    operators = [
        each
        for each in op_db
        if not _UNREPEATABLE.search(each.name)
        and all(torch.float32 in each.supported_dtypes(device) for device in ("cpu", "cuda"))
    ]
    random.Random(0).shuffle(operators)
    for operator in operators[:count]:
        try:
            compare(operator)
        except Exception as error:
            print(operator.full_name, "differs:", *str(error).split()[:40], flush=True)
        else:
            print(operator.full_name, "matches", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
