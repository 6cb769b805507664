"""Print, for each target, ptxc's figures over a native compiler's for the same kernels."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.code.compilers import ToolFailed
from benchmarks.code.measure import Bench, Comparison, Figures, Wrong, names
from benchmarks.code.occupancy import CAPACITIES

TARGETS = ("gfx1100", "gfx1201", "gfx942")
MEAN_GOAL, WORST_GOAL, MATRIX_GOAL = 1.10, 1.5, 2.0
_HEADINGS = "Memory LDS Vector Scalar Matrix VGPRs SGPRs Spills Scratch Waves".split()  # noqa: SIM905
_WIDTHS = (11, 11, 13, 11, 7, 7, 7, 6, 7, 5)


def line(name: str, ratio: str, cells: Sequence[str]) -> str:
    rest = (cell.rjust(width) for cell, width in zip(cells, _WIDTHS, strict=True))
    return f"| {name:19} | {ratio:>5} | {' | '.join(rest)} |"


def row(each: Comparison) -> str:
    pairs = [(getattr(each.ours, name), getattr(each.native, name)) for name in Figures._fields[1:]]
    cells = [f"{ours}/{native}" if ours or native else "" for ours, native in pairs]
    return line(each.name, f"{each.ratio:.2f}", cells)


def summary(comparisons: Sequence[Comparison]) -> list[str]:
    def judged(what: str, ratio: float, goal: float) -> str:
        return f"- {what}: {ratio:.3f} ({'within' if ratio <= goal else 'OVER'} {goal:.2f})"

    lines = []
    if plain := [each for each in comparisons if not each.has_matrix_instructions]:
        mean = geometric_mean(each.ratio for each in plain)
        worst = max(plain, key=lambda each: each.ratio)
        what = f"geometric mean of {len(plain)} kernels without matrix instructions"
        lines.append(judged(what, mean, MEAN_GOAL))
        lines.append(judged(f"the worst of them, {worst.name}", worst.ratio, WORST_GOAL))
    for each in comparisons:
        if each.has_matrix_instructions and each.name.endswith(("fp16", "bf16", "i8")):
            lines.append(judged(each.name, each.ratio, MATRIX_GOAL))
        elif each.has_matrix_instructions:
            lines.append(f"- {each.name}: {each.ratio:.3f} (no goal)")
    return lines


def table(arch: str, chosen: Sequence[str], save: Path | None) -> int:
    """Print the target's table, and return how many kernels are missing from it."""
    print(f"## {arch}: ptxc/native, in the simulator\n")
    print(line("Kernel", "Ratio", _HEADINGS))
    print("|---" + "|--:" * (len(_HEADINGS) + 1) + "|", flush=True)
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
    parser.add_argument("--save", type=Path, metavar="DIR", help="for PTX, code and disassemblies")
    options = parser.parse_args()
    chosen = [name for name in names() if any(text in name for text in options.k)]
    if not chosen:
        parser.error(f"-k matches none of: {', '.join(names())}")
    try:
        missing = sum(table(arch, chosen, options.save) for arch in options.arch)
    except ToolFailed as error:
        sys.exit(str(error))
    sys.exit(f"{missing} comparisons failed and are not in the means" if missing else 0)


if __name__ == "__main__":
    main()
