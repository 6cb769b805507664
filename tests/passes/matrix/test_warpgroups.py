"""What `wgmma` becomes. The suite `hopper` has its results."""

import random

import pytest

from ptxc.passes.analysis.values import Values
from ptxc.passes.matrix import use_matrix_units
from ptxc.passes.matrix.descriptors import known_bits
from ptxc.passes.matrix.warpgroups import expand_warpgroup_products
from ptxc.passes.prepare.normalize import normalize
from ptxc.passes.schedule.warpgroups import lower_warpgroup_meetings
from ptxc.passes.traversal import instructions
from tests.passes.running import after, register

START = ".reg .b32 %d<16>; ld.param.u32 %r, [n]; ld.param.u64 %c, [out];"
# As Triton makes a descriptor, and as CUTLASS moves one.
DESCRIPTORS = """
    bfe.u32 %s, %r, 4, 14; cvt.u64.u32 %a, %s; .reg .b64 %da, %db; .reg .b32 %low, %high, %moved;
    add.s64 %da, %a, 0x4000004000010002;
    mov.b64 {%low, %high}, %da; add.s32 %moved, %low, %r; mov.b64 %db, {%moved, %high};
"""
SUMS = "{" + ", ".join(f"%d{n}" for n in range(16)) + "}"


def product(transposed=0):
    shape = "m64n32k16.f32.f16.f16"
    return f"wgmma.mma_async.sync.aligned.{shape} {SUMS}, %da, %db, 1, 1, 1, 0, {transposed};"


def names(kernel):
    return [op.opcode.spelling for op in instructions(kernel)]


@pytest.mark.parametrize(
    ("then", "meetings"),
    [
        ("mbarrier.arrive.shared.b64 _, [%r]; bar.sync 0;", 1),
        ("bar.sync 1, 160;", 1),
        ("bar.sync 0; mbarrier.arrive.shared.b64 _, [%r];", 0),
    ],
)
def test_the_four_warps_meet_before_one_can_signal(then, meetings):
    body = f"{START} {DESCRIPTORS} {product() * 2} wgmma.wait_group.sync.aligned 0; {then}"
    made = names(after(expand_warpgroup_products, body))
    assert made.count("warpgroup.meet") == meetings
    following = made[made.index(then.split()[0]) - 1]
    assert following.startswith("warpgroup.meet" if meetings else "mma")


@pytest.mark.parametrize(
    ("bounds", "counters"), [(".maxntid 128", 0), (".reqntid 256", 1), ("", 1)]
)
def test_a_block_of_one_warpgroup_meets_without_shared_memory(bounds, counters):
    kernel = after(lower_warpgroup_meetings, START + DESCRIPTORS + product(), directives=bounds)
    assert len([each for each in kernel.variables if each.space == "shared"]) == counters
    assert "warpgroup.meet" not in names(kernel)


@pytest.mark.parametrize("arch", ["gfx1100", "gfx1201", "gfx942"])
@pytest.mark.parametrize("transposed", [0, 1])
def test_a_loop_of_products_neither_exchanges_addresses_nor_moves_its_sums(arch, transposed):
    stores = "".join(f"st.global.b32 [%c+{4 * n}], %d{n};" for n in range(16))
    loop = f"TOP: {product(transposed)} add.u32 %i, %i, 1; setp.lt.u32 %p, %i, %r; @%p bra TOP;"
    body = f"{START} {DESCRIPTORS} mov.u32 %i, 0; {loop} {stores}"
    kernel = after(use_matrix_units, body, arch, directives=".reqntid 256")
    (host,) = (b for b in kernel.blocks if any(x.opcode.name == "mmaunit" for x in b.instructions))
    found = [op.opcode.spelling for op in host.instructions]
    assert not kernel.cooperative
    assert [name for name in found if name.startswith(("relayout", "lanes.read", "mma."))] == []


def test_known_bits_hold_for_every_input():
    rng, told = random.Random(1), 0
    steps = {
        "add.s64": lambda x, y: x + y,
        "or.b64": lambda x, y: x | y,
        "and.b64": lambda x, y: x & y,
        "shl.b64": lambda x, y: x << y,
        "shr.u64": lambda x, y: x >> y,
    }
    for _ in range(40):
        chain = [
            (name, rng.randrange(40) if "sh" in name else rng.getrandbits(64) >> rng.randrange(60))
            for name in rng.choices(list(steps), k=4)
        ]
        body = ".reg .b64 %x<5>; ld.param.u32 %r, [n]; bfe.u32 %s, %r, 4, 14; cvt.u64.u32 %x0, %s;"
        body += "".join(f"{name} %x{k + 1}, %x{k}, {by};" for k, (name, by) in enumerate(chain))
        kernel = after(normalize, body)
        ones, unknown = known_bits(Values(kernel), register(kernel, "%x4"), 64)
        told += 64 - unknown.bit_count()
        for value in (0, 0x3FFF, *rng.choices(range(0x4000), k=50)):
            for name, by in chain:
                value = steps[name](value, by) % 2**64
            assert value & ~unknown == ones, chain
    assert told > 40 * 40
