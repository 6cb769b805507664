"""Run passes on a few lines of PTX, and give back the lines that come out."""

import textwrap

from ptxc import grammar, passes
from ptxc.ir.printer import print_instruction
from ptxc.ir.verifier import verify
from ptxc.targets import parse_target

REGISTERS = """
    .reg .pred %p, %q; .reg .b16 %h; .reg .b32 %r, %s, %t, %i; .reg .b64 %a, %b, %c;
    .reg .f32 %f, %g;
"""


def source(body, before="", parameters=".param .u64 out, .param .u32 n", directives=""):
    head = f".version 8.7\n.target sm_90\n.address_size 64\n{textwrap.dedent(before)}"
    return f"{head}\n.visible .entry k({parameters}) {directives}\n{{{REGISTERS}{body}\n}}\n"


def after(last, body, arch="gfx1100", **parts):
    """The kernel `k` once the pipeline has run as far as the pass `last`."""
    module = grammar.read(grammar.outline(source(body, **parts), "test.ptx"))
    assert [error for function in module.functions for error in function.errors] == []
    for transform in passes.PIPELINE[: passes.PIPELINE.index(last) + 1]:
        transform(module, parse_target(arch))
        verify(module)
    return next(function for function in module.functions if function.name == "k")


def listing(function, labels=False):
    """Its instructions; without `labels`, plain jumps and returns are left out too."""
    lines = []
    for block in function.blocks:
        lines += [f"{block.name}:"] if labels else []
        shown = (op for op in block.instructions if labels or op.opcode.name not in ("bra", "ret"))
        lines += map(print_instruction, shown)
    return lines
