"""A register that `mma` also writes is read as 0 wherever it must still be 0."""

import pytest

from ptxc import grammar
from ptxc.ir.printer import print_instruction
from ptxc.passes.normalize import normalize
from ptxc.passes.traversal import instructions
from ptxc.passes.zeros import propagate_zeros
from ptxc.targets import TARGETS

MMA = "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%z, %d}, {%a}, {%a}, {%z, %d};"
USE = "mov.b32 %count, %z;"


@pytest.mark.parametrize(
    ("body", "source"),
    [
        (f"mov.b32 %z, 0; @%p bra ON; not.b32 %a, %a; ON: {USE} {MMA}", "0"),
        (f"mov.b32 %a, 0; mov.b32 %z, %a; {USE} {MMA}", "0"),
        (f"mov.b32 %z, 0; {MMA} {USE}", "%z"),
        (f"mov.b32 %z, 0; TOP: {USE} {MMA} @%p bra TOP;", "%z"),
        (f"mov.b32 %z, 1; @%p mov.b32 %z, 0; {USE} {MMA}", "%z"),
        (f"mov.f32 %z, -0.0; {USE} {MMA}", "%z"),
    ],
)
def test_a_register_is_replaced_only_if_every_path_leaves_it_zero(body, source):
    head = ".version 8.0\n.target sm_80\n.address_size 64\n"
    text = f"{head}.entry k() {{ .reg .b32 %z, %d, %a, %count; .reg .pred %p; {body} }}"
    module = grammar.read(grammar.outline(text, "k.ptx"))
    for transform in (normalize, propagate_zeros):
        transform(module, TARGETS["gfx1100"])
    printed = [print_instruction(op) for op in instructions(module.functions[0])]
    assert f"mov.b32 %count, {source};" in printed
