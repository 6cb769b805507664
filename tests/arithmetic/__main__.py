"""Check seeded integer expressions against Python's integers. The targets take a share each."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tests.arithmetic.kernels import faults
from tests.conformance.runner import Runner, default_targets

_SHARE = 500  # expressions that a target takes in its turn


def main() -> int:
    parser = argparse.ArgumentParser("python -m tests.arithmetic", description=__doc__)
    add = parser.add_argument
    add("--count", type=int, default=20_000)
    add("--seed", type=int, default=1)
    add("--arch", nargs="+", default=default_targets())
    add("--jobs", "-j", type=int, default=1)
    add("-O", type=int, default=2, choices=range(4), dest="opt_level")
    add("--save", type=Path, metavar="FOLDER", help="write the PTX of each that fails")
    options = parser.parse_args()
    if not options.arch or min(options.count, options.jobs) < 1:
        parser.error("it takes a target, and --count and --jobs of at least 1")
    wrong = 0
    for turn, arch in enumerate(options.arch):
        settings = {"jobs": options.jobs, "opt_level": options.opt_level, "cache": False}
        with Runner(arch, **settings) as runner:
            for start in range(turn * _SHARE, options.count, _SHARE * len(options.arch)):
                numbers = range(start, min(start + _SHARE, options.count))
                for case, problem in faults(runner, options.seed, numbers):
                    wrong += 1
                    print(f"{arch} expression {case.name}: {problem.splitlines()[0]}", flush=True)
                    if options.save:
                        options.save.mkdir(parents=True, exist_ok=True)
                        (options.save / f"{case.name}.ptx").write_text(case.ptx)
    print(f"{wrong} of {options.count} expressions fail")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
