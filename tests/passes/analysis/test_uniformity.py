"""The analysis against what each thread of a block really computes."""

import random

import pytest

from ptxc.passes.analysis.uniformity import Uniformity
from ptxc.passes.analysis.values import Tables, Values
from ptxc.passes.prepare.ssa import convert_to_ssa
from tests.passes.running import after, register

THREAD = "mov.u32 %t, %tid.x; ld.param.u32 %s, [n];"


def is_uniform(body, threads=32, width=32, **options):
    kernel = after(convert_to_ssa, f"{THREAD} {body} mov.u32 %i, %r; st.global.u32 [%a], %i;")
    values, result = Values(kernel), register(kernel, "%i")
    uniformity = Uniformity(values, threads, width, [result], **options)
    return uniformity.is_uniform(result, values.home[values.sources[result]])


def test_the_number_of_a_warp_is_uniform_only_in_whole_rows_and_within_the_warp():
    number = "shr.u32 %r, %t, 5;"
    assert is_uniform(number)
    assert not is_uniform(number, width=16)
    assert not is_uniform(number, threads=64)
    assert is_uniform("shr.u32 %r, %t, 3;", threads=8, width=8)


@pytest.mark.parametrize(
    ("body", "uniform"),
    [
        ("shl.b32 %s, %s, 5; add.u32 %t, %t, %s; shr.u32 %r, %t, 5;", True),
        ("add.u32 %t, %t, %s; shr.u32 %r, %t, 5;", False),
        ("sub.u32 %t, %t, 64; div.s32 %r, %t, 32;", False),
        ("setp.lt.u32 %p, %t, 7; mov.u32 %r, 1; @%p mov.u32 %r, 2;", False),
        ("setp.lt.u32 %p, %t, 7; mov.u32 %r, 1; @%p mov.u32 %r, 1;", True),
        ("mov.u32 %r, 0; L: add.u32 %r, %r, 1; setp.lt.u32 %p, %r, %s; @%p bra L;", True),
        ("mov.u32 %r, 0; L: add.u32 %r, %r, 1; setp.lt.u32 %p, %r, %t; @%p bra L;", False),
        ("shfl.sync.idx.b32 %r, %t, 0, 31, -1;", True),
        ("shfl.sync.idx.b32 %r, %t, 0, 0x101f, -1;", False),
    ],
)
def test_values_and_paths(body, uniform):
    assert is_uniform(body) == uniform


def test_threads_that_are_out_of_step_may_load_different_values():
    assert is_uniform("ld.global.u32 %r, [%a];")
    assert not is_uniform("ld.global.u32 %r, [%a];", lockstep=False)


def test_whatever_is_found_uniform_in_random_arithmetic_is():
    choose = random.Random(1).choice
    names = ("add.s32", "sub.s32", "mul.lo.s32", "and.b32", "or.b32", "xor.b32", "shl.b32")
    names += ("shr.u32", "shr.s32", "mad.lo.s32", "bfe.u32", "setp.lt.s32", "setp.gt.u32")
    lines, known = ["mov.u32 %x0, %tid.x; mov.u32 %x1, %laneid;"], ["%x0", "%x1"]
    for index in range(2, 600):
        name, numbers = choose(names), (0, 1, 2, 3, 4, 5, 6, 16, 27, 31, 32, 63, 64, -32, -1)
        pool = [*known[:2], *known[-4:]]
        others = (str(choose((choose(numbers), choose(numbers), choose(pool)))) for _ in range(2))
        sources = [choose(pool), *others][: 3 if name[:3] in ("mad", "bfe") else 2]
        if name.startswith("setp"):
            lines.append(f"{name} %p, {', '.join(sources)}; selp.b32 %x{index}, 32, 7, %p;")
        else:
            lines.append(f"{name} %x{index}, {', '.join(sources)};")
        known.append(f"%x{index}")
    kernel = after(convert_to_ssa, ".reg .b32 %x<600>;" + "".join(lines))
    values = Values(kernel)
    tables, registers = Tables(values, 128), list(values.sources)
    computed = {each: tables.of(each) for each in registers}
    found = Uniformity(values, 32, 32, registers).uniform_registers() & set(registers)
    assert sum(len(set(computed[each])) > 1 for each in found) > 10
    for each in found:
        assert all(len(set(computed[each][k : k + 32])) == 1 for k in range(0, 128, 32)), each.name
