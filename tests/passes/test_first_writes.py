from ptxc.ir.flow import Flow
from ptxc.ir.registers import definitions
from ptxc.passes.first_writes import split_first_writes
from ptxc.passes.normalize import normalize
from tests.passes.running import after, listing


def split(body):
    kernel = after(normalize, body)
    split_first_writes(kernel, Flow(kernel), definitions(kernel))
    return [line for line in listing(kernel) if not line.startswith("branch")]


def test_reads_that_only_the_first_write_reaches_get_its_own_register():
    assert split("mov.u32 %r, 1; not.b32 %s, %r; L: not.b32 %r, %r; @%p bra L;") == [
        "mov.u32 %r.first, 1;",
        "mov.b32 %r, %r.first;",
        "not.b32 %s, %r.first;",
        "not.b32 %r, %r;",
    ]


def test_a_read_that_a_later_write_reaches_round_a_loop_stays():
    lines = split("mov.u32 %r, 1; L: not.b32 %s, %r; @%p mov.u32 %r, 2; @%q bra L;")
    assert "not.b32 %s, %r;" in lines


def test_two_writes_in_one_loop_stay():
    assert "first" not in "".join(split("L: mov.u32 %r, 1; @%p mov.u32 %r, 2; @%q bra L;"))
