"""Write suites without their expected outputs. Those with whole programs need nvcc."""

from __future__ import annotations

import argparse
from pathlib import Path

from tests.conformance import cases
from tests.conformance.generator.suites import SUITES


def main() -> None:
    parser = argparse.ArgumentParser("python -m tests.conformance.generator", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1, help="the committed suites use 1")
    options = parser.parse_args()
    options.output_dir.mkdir(parents=True, exist_ok=True)
    for name in options.suites:
        made = list(SUITES[name](options.seed))
        cases.save(options.output_dir / f"{name}.zip", made)
        print(f"{name}.zip: {len(made)} cases", flush=True)


if __name__ == "__main__":
    main()
