"""Recorded one-instruction cases, rewritten so that the compiler knows more about the operands.

The suites load each thread's operands, so they reach neither the constant folders, ptxc's and
LLVM's, nor the scalar unit. These variants repeat a few threads' work with the operands as
constants, or loaded from one address for the whole wave, and expect the same recorded results.
"""

import random
import re
from dataclasses import replace

from ptxc.conformance import exclusions
from tests.conformance.cases import suite

GROUPS = ("integer", "compare", "float", "half", "rounding", "approx", "convert", "video")
_EDGE_THREADS = 18 * 18
_LOAD = re.compile(r"\[p_i(\d)\];\n[^\n]*\n[^\n]*\n\s*ld\.global\.b(\d+) (%\w+), \[%at\];")


def variants(kind, seed, threads=6, share=1.0):
    """`kind` is "constant" or "uniform"."""
    rng = random.Random(seed)
    for case in suite("instructions"):
        if case.group in GROUPS and not exclusions.entries(case) and rng.random() < share:
            unary = sum(arg.expected is None for arg in case.args) == 1
            yield _variant(case, kind, rng.sample(range(24 if unary else _EDGE_THREADS), threads))


def _variant(case, kind, threads):
    count = case.grid[0] * case.block[0]
    inputs = [arg.data for arg in case.args if arg.expected is None]
    head, _, body = case.ptx.partition("{\n")
    body = body.rpartition("ret;")[0]

    def work_of(thread):
        def as_constant(load):
            data, size = inputs[int(load[1])], int(load[2]) // 8
            value = int.from_bytes(data[thread * size :][:size], "little")
            return f"[p_i{load[1]}]; mov.b{load[2]} {load[3]}, {value:#x};"

        text = body.replace("mad.lo.u32 %k, %k, %t, %x;", f"mov.u32 %k, {thread};")
        assert text != body
        if kind == "constant":
            text, replaced = _LOAD.subn(as_constant, text)
            assert replaced == len(inputs)
        else:
            text = text.replace("ld.global.", "ld.global.nc.")
        return f"{{\n{text}}}\n"

    def only_chosen(data):
        size = len(data) // count
        return b"".join(
            data[k * size :][:size] if k in threads else bytes(size) for k in range(count)
        )

    return replace(
        case,
        name=f"{case.name} on {kind} operands",
        ptx=f"{head}{{\n{''.join(map(work_of, threads))}ret;\n}}\n",
        grid=(1, 1, 1),
        block=(1, 1, 1),
        args=tuple(
            a if a.expected is None else replace(a, expected=only_chosen(a.expected))
            for a in case.args
        ),
    )
