"""Print, for each target, ptxc's figures over a native compiler's for the same kernels."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.code import real
from benchmarks.code.compilers import ToolFailed
from benchmarks.code.measure import Bench, Wrong, names
from benchmarks.code.occupancy import CAPACITIES
from benchmarks.code.report import HEADING, row, summary

TARGETS = ("gfx1100", "gfx1201", "gfx942")


def table(arch: str, chosen: Sequence[str], save: Path | None) -> int:
    """Print the target's table, and return how many kernels are missing from it."""
    print(f"## {arch}: ptxc/native, in the simulator\n")
    print(HEADING, flush=True)
    comparisons = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arch, Path(folder), save)
        with bench.worker:
            for name in chosen:
                try:
                    comparisons.append(bench.compare(name))
                    print(row(comparisons[-1]), flush=True)
                except Wrong as error:
                    print(f"{name} on {arch}: {error}", file=sys.stderr, flush=True)
    print("", *summary(comparisons), "", sep="\n")
    return len(chosen) - len(comparisons)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.code", description=__doc__)
    parser.add_argument("--arch", nargs="+", choices=CAPACITIES, default=TARGETS)
    parser.add_argument("-k", nargs="+", default=[""], metavar="TEXT", help="in a kernel's name")
    parser.add_argument("--real", action="store_true", help="only the real kernels")
    parser.add_argument("--save", type=Path, metavar="DIR", help="for PTX, code and profiles")
    options = parser.parse_args()
    among = list(real.KERNELS) if options.real else names()
    chosen = [name for name in among if any(text in name for text in options.k)]
    if not chosen:
        parser.error(f"-k matches none of: {', '.join(among)}")
    try:
        missing = sum(table(arch, chosen, options.save) for arch in options.arch)
    except ToolFailed as error:
        sys.exit(str(error))
    sys.exit(f"{missing} comparisons failed and are not in the means" if missing else 0)


if __name__ == "__main__":
    main()
