from ptxc.ir.flow import Flow
from ptxc.passes.prepare.normalize import normalize
from tests.passes.running import after

NESTED = """
    OUTER: mov.u32 %r, 0;
    INNER: mov.u32 %r, 1; @%p bra INNER;
    TAIL: mov.u32 %r, 2; @%q bra OUTER;
    END: ret;
"""


def flow_of(body):
    flow = Flow(after(normalize, body))
    return flow, {block.name: block for block in flow.order}


def names(blocks):
    return sorted(block.name for block in blocks)


def test_loops_nest():
    flow, block = flow_of(NESTED)
    assert names(flow.loops[block["OUTER"]]) == ["INNER", "OUTER", "TAIL"]
    assert flow.enclosing[block["INNER"]] == [block["OUTER"], block["INNER"]]


def test_a_loop_with_two_entries_is_still_one_loop():
    flow, _ = flow_of("@%p bra B; A: mov.u32 %r, 0; B: mov.u32 %r, 1; @%q bra A; ret;")
    assert [names(body) for body in flow.loops.values()] == [["A", "B"]]


def test_a_side_of_a_branch_does_not_dominate_the_join():
    flow, block = flow_of("TOP: @%p bra JOIN; SIDE: mov.u32 %r, 0; JOIN: ret;")
    join = flow.dominated[block["JOIN"]].start
    assert join in flow.dominated[block["TOP"]]
    assert join not in flow.dominated[block["SIDE"]]
