"""The rows of a target's table, and the goals that are judged beneath it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean

from benchmarks.code import real
from benchmarks.code.measure import Comparison, Figures

_COLUMNS = {
    "Memory": 11,
    "LDS": 13,
    "Vector": 15,
    "Scalar": 13,
    "Matrix": 11,
    "Trips": 9,
    "LDS trips": 11,
    "Conflicts": 13,
    "VGPRs": 7,
    "SGPRs": 7,
    "Spills": 7,
    "S spills": 8,
    "Scratch": 7,
    "Waves": 5,
}


def _line(name: str, ratio: str, cells: Sequence[str]) -> str:
    rest = (cell.rjust(width) for cell, width in zip(cells, _COLUMNS.values(), strict=True))
    return f"| {name:19} | {ratio:>7} | {' | '.join(rest)} |"


HEADING = _line("Kernel", "Ratio", list(_COLUMNS)) + "\n|---" + "|--:" * (len(_COLUMNS) + 1) + "|"


def row(each: Comparison) -> str:
    """Without a native twin, it has the count of instructions in place of a ratio."""
    if each.native is None:
        return _line(each.name, str(each.ours[0]), [str(figure or "") for figure in each.ours[1:]])
    pairs = zip(each.ours[1:], each.native[1:], strict=True)
    cells = [f"{ours}/{native}" if ours or native else "" for ours, native in pairs]
    return _line(each.name, f"{each.ratio():.2f}", cells)


def summary(comparisons: Sequence[Comparison]) -> list[str]:
    twins = [each for each in comparisons if each.native]
    kernels = [each for each in twins if each.name in real.KERNELS]
    products = [each for each in twins if each.has_mma and each not in kernels]
    small = [each for each in twins if each not in (*kernels, *products)]
    lines = [*_small(small), *_products(products), *_real(kernels)]
    if alone := [each.name for each in comparisons if not each.native]:
        lines.append(f"- with no native twin, and in no mean: {', '.join(alone)}")
    return lines


def _small(kernels: Sequence[Comparison]) -> Iterator[str]:
    if kernels:
        yield _mean("small kernels", kernels, 1.10)
        yield _worst("their instructions", kernels, Comparison.ratio, 1.5)


def _products(kernels: Sequence[Comparison]) -> Iterator[str]:
    if kernels:
        yield _worst("Triton products' instructions", kernels, Comparison.ratio, 1.25)
        yield _worst("native waves over theirs", kernels, lambda each: 1 / each.ratio("waves"), 2)


def _real(kernels: Sequence[Comparison]) -> Iterator[str]:
    def spills(each: Comparison) -> float:
        return each.ours.vgpr_spills - (each.native or Figures(0)).vgpr_spills

    if kernels:
        yield _mean("real kernels", kernels, 1.10)
        yield _worst("their instructions", kernels, Comparison.ratio, 1.35)
        yield _worst("their LDS instructions", kernels, lambda each: each.ratio("lds"), 1.5)
        yield _worst("their round trips", kernels, lambda each: each.ratio("round_trips"), 1.5)
        yield _worst("their spills beyond native's", kernels, spills, 32)


def _mean(what: str, kernels: Sequence[Comparison], goal: float) -> str:
    mean = geometric_mean(each.ratio() for each in kernels)
    verdict = "within" if mean <= goal else "OVER"
    return f"- geometric mean of {len(kernels)} {what}: {mean:.3f} ({verdict} {goal:g})"


def _worst(
    what: str, kernels: Sequence[Comparison], figure: Callable[[Comparison], float], goal: float
) -> str:
    worst, over = max(kernels, key=figure), sum(figure(each) > goal for each in kernels)
    verdict = f"{over} OVER" if over else "all within"
    return f"- {what}: at most {round(figure(worst), 2):g}, in {worst.name} ({verdict} {goal:g})"
