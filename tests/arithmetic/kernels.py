"""Put expressions into kernels, run them, and find those that come out wrong."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from tests.arithmetic.expressions import THREADS, WORDS, Expression, inputs
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner

_PER_KERNEL = 10
_START = f""".version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 given, .param .u64 out)
{{
  .reg .b32 %t; .reg .b64 %all, %own, %out;
  mov.u32 %t, %tid.x; ld.param.u64 %all, [given]; ld.param.u64 %out, [out];
  mad.wide.u32 %own, %t, {8 * WORDS}, %all; mad.wide.u32 %out, %t, 8, %out;
"""


def as_case(seed: int, numbers: Sequence[int]) -> Case:
    words = inputs(seed * 1_000_003 + numbers[0] // _PER_KERNEL)
    text, expected = _START, []
    for index, number in enumerate(numbers):
        expression = Expression(seed, number, words)
        result = expression.result
        store = f"st.global.b{result.bits} [%out+{8 * THREADS * index}], {result.text};"
        text += "".join(f"  {line}\n" for line in ("{", *expression.lines, store, "}"))
        expected += result.lanes
    given = Arg(
        True, struct.pack(f"<{THREADS * WORDS}Q", *(w for row in words for w in row)), "u64"
    )
    out = Arg(True, bytes(8 * len(expected)), "u64", struct.pack(f"<{len(expected)}Q", *expected))
    name = " ".join(map(str, numbers))
    return Case(name, "", text + "}\n", "k", (1, 1, 1), (THREADS, 1, 1), 0, (given, out))


def faults(runner: Runner, seed: int, numbers: range) -> Iterator[tuple[Case, str]]:
    """Each expression that fails alone, or else the whole kernel that failed. And how it did."""
    groups = (numbers[at : at + _PER_KERNEL] for at in range(0, len(numbers), _PER_KERNEL))
    failed = [each for each in runner.run(as_case(seed, g) for g in groups) if each.problem]
    for whole in failed:
        alone = runner.run(as_case(seed, [int(number)]) for number in whole.case.name.split())
        for result in [each for each in alone if each.problem] or [whole]:
            yield result.case, result.problem
