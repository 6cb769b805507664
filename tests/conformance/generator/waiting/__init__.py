"""Seeded kernels rich in waiting, as CUDA source, to test the analysis that finds hazards.

Every kernel ends, and has one right answer:

- A statement involves only the threads that its `Place` says will run it, and memory of its own
  for each round. It ends once they have all reached it, so by induction no wait is for ever.
- Threads share plain memory only across a barrier, a `bar.warp.sync`, or a fenced flag or lock.
- Where the order of threads is open, only a sum is kept. A value from a lane that takes no part
  in a shuffle is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

from tests.conformance.cases import Arg, Case
from tests.conformance.generator import nvrtc
from tests.conformance.generator.values import given, judged
from tests.conformance.generator.waiting import statements
from tests.conformance.generator.waiting.kernel import INPUTS, Kernel


@dataclass(frozen=True)
class Draft:
    case: Case  # without its PTX
    source: str
    debug: bool
    exact_block: bool  # whether the PTX is to state the block's shape, as Triton's does


def draft(seed: int, number: int) -> Draft:
    k = Kernel(seed, number)
    debug, bounds = k.chance(0.2), k.pick("", "", "", "", "", "most", "exact")
    body = statements.body(k)
    source = k.source(body, f"__launch_bounds__({k.threads}) " * (bounds == "most"))
    scratch = Arg(True, bytes(4 << (k.blocks * k.global_words).bit_length()), "u32")
    results = judged("u32", k.blocks * (k.threads + k.totals))
    case = Case(
        f"waiting {number}: {', '.join(k.tags)}{' -G' * debug}",
        "waiting",
        "",
        "k",
        (k.blocks, 1, 1),
        k.shape,
        4 * k.shared_words * k.is_dynamic,
        (given("u32:any", INPUTS, seed + number % 8), results, scratch, Arg(False, bytes(4))),
    )
    return Draft(case, source, debug, bounds == "exact")


def built(made: Draft) -> Case:
    ptx = nvrtc.ptx(made.source, ["-arch=compute_80", *["-G"] * made.debug])
    if made.exact_block:
        head, entry, rest = ptx.partition(".visible .entry k(")
        shape = ", ".join(map(str, made.case.block))
        ptx = head + entry + rest.replace("\n)\n", f"\n)\n.reqntid {shape}\n", 1)
    return replace(made.case, ptx=ptx)


def cases(seed: int, count: int) -> Iterator[Case]:
    """Each with its other build after it, as a witness: NVIDIA's compiler gets a few wrong."""
    drafts = (draft(seed, number) for number in range(count))
    both = (each for made in drafts for each in (made, replace(made, debug=not made.debug)))
    with ProcessPoolExecutor() as pool:
        yield from pool.map(built, both, chunksize=8)
