"""Print the CUDA source of a kernel of the suite `waiting`."""

import argparse

from tests.conformance.generator.waiting import draft

parser = argparse.ArgumentParser("python -m tests.conformance.generator.waiting", None, __doc__)
parser.add_argument("number", type=int)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
made = draft(options.seed, options.number)
print(f"// {made.case.name}\n// grid {made.case.grid}, block {made.case.block}\n{made.source}")
