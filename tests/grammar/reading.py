"""Short ways to read a piece of PTX in a test."""

from pathlib import Path

from ptxc import grammar
from ptxc.diagnostics import PtxError

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
REGISTERS = ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<9>; .reg .f32 %f<4>; .reg .b64 %rd<4>;"
SEEDS = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("seeds/*.ptx"))}


def cut(source):
    return grammar.outline(grammar.decode_source(source, "in.ptx"), "in.ptx")


def read(source):
    return grammar.read(cut(source))


def in_kernel(body, before=""):
    """A module whose kernel's body starts on line 6."""
    return f"{HEADER}{before}\n.entry k(.param .u64 p) {{ {REGISTERS}\n{body}\n}}\n"


def kernel(body, before=""):
    function = read(in_kernel(body, before)).functions[-1]
    assert function.errors == []
    return function


def instructions(body, before=""):
    return [each for block in kernel(body, before).blocks for each in block.instructions]


def errors(source):
    try:
        return [error for function in read(source).functions for error in function.errors]
    except PtxError as error:
        return list(error.diagnostics)
