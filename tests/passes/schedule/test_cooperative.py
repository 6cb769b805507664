"""Which kernels get the cooperative schedule. The conformance suites show that it works."""

import pytest

from ptxc.ir.flow import Flow
from ptxc.passes.schedule.cooperative import join_fallbacks, schedule_cooperatively
from tests.passes.running import after, listing

START = "ld.param.u64 %a, [out]; ld.param.u32 %s, [n]; mov.u32 %t, %tid.x;"
BY_LANE = "and.b32 %i, %t, 1; setp.eq.u32 %p, %i, 0;"
BY_WARP = "shr.u32 %i, %t, 5; setp.eq.u32 %p, %i, 0;"
BY_BLOCK = "setp.eq.u32 %p, %s, 0;"
SHUFFLE, BARRIER = "shfl.sync.bfly.b32 %r, %r, 1, 31, -1;", "bar.sync 0;"
AMONG_ACTIVE = SHUFFLE.replace("-1", "%m")
COUNT = "bar.red.popc.u32 %r, 0, %q;"  # two plain barriers would be joined into one
STORE = "st.global.u32 [%a], %r;"
POLL = "ld.volatile.global.u32 %r, [%a];"
# For a wave of 32 and one of 64: whether the kernel is cooperative, or is so only in odd rows.
ROWS = "rows"
NEITHER, WAVE64, BOTH = (False, False), (False, True), (True, True)
IN_ODD_ROWS = ROWS, ROWS


def either_side(test, left, right):
    return f"{test} @%p bra R; {left} bra END; R: {right} END: ret;"


def repeat(body, test="setp.ne.u32 %q, %r, 0;"):
    return f"L: {body} {test} @%q bra L;"


def strided(start, limit, step="128", test="setp.lt.s32 %q, %i, %m;", then=""):
    """Shuffles in a loop over a row, and one more after it."""
    loop = repeat(f"{SHUFFLE} add.u32 %i, %i, {step};", test)
    return f".reg .b32 %m; {start} {limit} {loop} {SHUFFLE} {then}"


THREAD, LANE, ROUNDED = "mov.u32 %i, %t;", "mov.u32 %i, %laneid;", "and.b32 %m, %s, -32;"
CASES = {
    "a loop to a count that is rounded to warps": (strided(THREAD, ROUNDED), IN_ODD_ROWS),
    "the same from the lane number": (strided(LANE, ROUNDED, "32"), NEITHER),
    "the same with the count first": (
        strided(THREAD, ROUNDED, test="setp.gt.s32 %q, %m, %i;"),
        IN_ODD_ROWS,
    ),
    "the same with the thread's register used again": (
        strided(THREAD, ROUNDED, then="M: add.u32 %t, %t, 1; setp.lt.u32 %q, %t, %r; @%q bra M;"),
        IN_ODD_ROWS,
    ),
    "a loop that takes in the count": (
        strided(THREAD, ROUNDED, test="setp.le.s32 %q, %i, %m;"),
        BOTH,
    ),
    "a loop to a count that is rounded to half warps": (
        strided(THREAD, ROUNDED.replace("-32", "-16")),
        BOTH,
    ),
    "a loop that steps by half warps": (strided(LANE, ROUNDED, "16"), BOTH),
    "a uniform branch": (either_side(BY_BLOCK, BARRIER + SHUFFLE, BARRIER + SHUFFLE), NEITHER),
    "a zero copied from a register that varies later": (
        either_side(
            f"mov.u32 %r, 0; mov.u32 %i, %r; {STORE} mov.u32 %r, %t; setp.eq.u32 %p, %i, %s;",
            COUNT,
            COUNT,
        ),
        NEITHER,
    ),
    "a copy made after it varies": (
        either_side(
            "mov.u32 %r, 0; shr.u32 %r, %t, 5; mov.u32 %i, %r; setp.eq.u32 %p, %i, %s;",
            COUNT,
            COUNT,
        ),
        WAVE64,
    ),
    "warps at two barriers": (either_side(BY_WARP, COUNT, COUNT), WAVE64),
    "lanes at two unaligned barriers": (
        either_side(BY_LANE, *[COUNT.replace("bar", "barrier")] * 2),
        BOTH,
    ),
    "an exit before a barrier": (f"{BY_LANE} @%p ret; {BARRIER}", NEITHER),
    "a write and an exit before a barrier": (either_side(BY_LANE, BARRIER, STORE), BOTH),
    "a branch that has joined again": (f"{BY_LANE} @%p {STORE} {BARRIER} {SHUFFLE}", NEITHER),
    "a count on a barrier": ("bar.sync 1, 64;", BOTH),
    "shuffles on both sides": (either_side(BY_LANE, SHUFFLE, SHUFFLE), BOTH),
    "shuffles with different masks": (
        either_side(
            BY_LANE, SHUFFLE.replace("-1", "0x55555555"), SHUFFLE.replace("-1", "0xaaaaaaaa")
        ),
        NEITHER,
    ),
    "a shuffle that whole warps skip": (f"{BY_WARP} @%p {SHUFFLE} {SHUFFLE}", IN_ODD_ROWS),
    "a shuffle that some lanes skip": (f"{BY_LANE} @%p {SHUFFLE} {SHUFFLE}", BOTH),
    "a uniform loop round a barrier": (
        "mov.u32 %i, 0;"
        + repeat(f"{BARRIER} add.u32 %i, %i, 1;", "setp.lt.u32 %q, %i, %s;")
        + BARRIER,
        NEITHER,
    ),
    "a count that only some lanes raised": (
        f"mov.u32 %r, 0; {BY_LANE} @%p add.u32 %r, %r, 1;"
        + either_side("setp.eq.u32 %p, %r, 0;", COUNT, COUNT),
        WAVE64,
    ),
    "a count from a loop that lanes leave apart": (
        "mov.u32 %r, 0;"
        + repeat("add.u32 %r, %r, 1;", "setp.lt.u32 %q, %r, %t;")
        + either_side("setp.eq.u32 %p, %r, 3;", COUNT, COUNT),
        WAVE64,
    ),
    "a lock": (repeat("atom.global.cas.b32 %r, [%a], 0, 1;") + STORE, BOTH),
    "a retried compare-and-swap": (
        "ld.global.u32 %r, [%a];"
        + repeat(
            "mov.u32 %i, %r; mul.lo.u32 %s, %i, 3; atom.global.cas.b32 %r, [%a], %i, %s;",
            "setp.ne.u32 %q, %r, %i;",
        ),
        NEITHER,
    ),
    "a ticket awaited by compare-and-swap": (
        "atom.global.add.u32 %i, [%a+4], 1;"
        + repeat("atom.global.cas.b32 %r, [%a], %i, %i;", "setp.ne.u32 %q, %r, %i;")
        + STORE,
        BOTH,
    ),
    "a lock taken by adding one": (repeat("atom.global.add.u32 %r, [%a], 1;") + STORE, BOTH),
    "active lanes that shuffle at once": (
        ".reg .b32 %m;" + either_side(BY_LANE, *["activemask.b32 %m;" + AMONG_ACTIVE] * 2),
        NEITHER,
    ),
    "active lanes that part and then shuffle": (
        ".reg .b32 %m; activemask.b32 %m;" + either_side(BY_LANE, AMONG_ACTIVE, AMONG_ACTIVE),
        BOTH,
    ),
    "a write by a warp that left the loop around a wait": (
        f"mov.u32 %i, 0; shr.u32 %s, %t, 5; M: {repeat(POLL)} add.u32 %i, %i, 1;"
        f"setp.le.u32 %p, %i, %s; @%p bra M; {STORE}",
        (ROWS, True),
    ),
    "a queue": (
        repeat(f"atom.global.add.u32 %r, [%a+4], 1; {STORE}", "setp.lt.u32 %q, %r, %s;"),
        NEITHER,
    ),
    "a counter that is waited on by adding zero": (
        repeat("atom.global.add.u32 %r, [%a], 0;", "setp.lt.u32 %q, %r, %t;") + STORE,
        BOTH,
    ),
    "a semaphore that adds and undoes": (
        repeat(
            "atom.global.add.u32 %r, [%a], 1; red.global.add.u32 [%a], -1;",
            "setp.lt.u32 %q, %r, %s;",
        )
        + STORE,
        BOTH,
    ),
    "a compare-and-swap that expects what another word holds": (
        repeat(
            "ld.global.u32 %i, [%a+8]; atom.global.cas.b32 %r, [%a], %i, 1;",
            "setp.ne.u32 %q, %r, %i;",
        )
        + STORE,
        BOTH,
    ),
    "a counted loop that branches on an atomic": (
        "mov.u32 %i, 0;"
        + repeat(
            f"atom.global.exch.b32 %r, [%a], 1; setp.eq.u32 %p, %r, 0; @%p {STORE}"
            "add.u32 %i, %i, 1;",
            "setp.lt.u32 %q, %i, %t;",
        )
        + STORE,
        NEITHER,
    ),
    "a wait that is decided by a branch on what it polls": (
        repeat(
            "atom.global.exch.b32 %i, [%a], 1; setp.eq.u32 %p, %i, 0;"
            "mov.u32 %r, 1; @%p mov.u32 %r, 0;"
        )
        + STORE,
        BOTH,
    ),
    "a wait that is decided through local memory": (
        ".local .u32 kept;"
        + repeat(
            "atom.global.exch.b32 %i, [%a], 1; st.local.u32 [kept], %i; ld.local.u32 %r, [kept];"
        )
        + STORE,
        BOTH,
    ),
    "a wait by a plain load and a fence": (
        either_side(BY_LANE, repeat("membar.gl; ld.global.u32 %r, [%a];"), STORE),
        BOTH,
    ),
    "a shuffle that some lanes skip before a barrier": (
        f"{BY_LANE} @%p {SHUFFLE} {BARRIER} {SHUFFLE}",
        NEITHER,
    ),
    "a shuffle that lanes reach in different rounds": (
        "mov.u32 %i, 0;"
        + repeat(
            f"add.u32 %i, %i, 1; setp.eq.u32 %p, %i, %t; @%p {SHUFFLE}", "setp.lt.u32 %q, %i, %s;"
        ),
        BOTH,
    ),
    "a shuffle among the lanes that a ballot chose": (
        f".reg .b32 %m; {BY_LANE} vote.sync.ballot.b32 %m, %p, -1; @%p {AMONG_ACTIVE} {SHUFFLE}",
        NEITHER,
    ),
    "the same on the side that it did not choose": (
        f".reg .b32 %m; {BY_LANE} vote.sync.ballot.b32 %m, %p, -1; @!%p {AMONG_ACTIVE} {SHUFFLE}",
        BOTH,
    ),
    "half warps that each loop by themselves": (
        ".reg .b32 %m; mov.u32 %i, %laneid; and.b32 %i, %i, 16; shl.b32 %m, 0xffff, %i;"
        + repeat(f"{AMONG_ACTIVE} add.u32 %i, %i, 3;", "setp.lt.u32 %q, %i, %s;")
        + AMONG_ACTIVE,
        NEITHER,
    ),
    "masks that differ among the lanes that they name": (
        ".reg .b32 %m; mov.u32 %i, %laneid; shl.b32 %m, 3, %i;"
        + f"{AMONG_ACTIVE} shr.u32 %m, %m, 1; {AMONG_ACTIVE}",
        BOTH,
    ),
    "a wait for the other side's write": (
        either_side(BY_LANE, repeat(POLL), STORE),
        BOTH,
    ),
    "one thread's wait before a barrier": (
        f"{BY_LANE} @%p bra END; {repeat(POLL)} END: {BARRIER} {STORE}",
        NEITHER,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_only_kernels_that_lockstep_would_get_wrong_are_rescheduled(name):
    body, expected = CASES[name]
    kernels = (after(schedule_cooperatively, START + body, arch) for arch in ("gfx1100", "gfx942"))
    assert tuple(ROWS if k.fallback else bool(k.cooperative) for k in kernels) == expected


def test_shuffles_that_meet_become_one_instruction_and_the_reason_has_their_line():
    kernel = after(schedule_cooperatively, START + "\n" + either_side(BY_LANE, SHUFFLE, SHUFFLE))
    assert sum(line.startswith("shfl") for line in listing(kernel)) == 1
    assert kernel.cooperative == "warp operations that meet across branches at line 10"


def test_a_count_that_is_the_whole_block_is_dropped():
    kernel = after(schedule_cooperatively, "bar.sync 1, 64;", directives=".reqntid 32, 2")
    assert (listing(kernel), kernel.cooperative) == (["bar.sync 1;"], "")


def test_waiting_points_share_the_registers_that_keep_their_values():
    def chain(name):
        steps = (f"shfl.sync.bfly.b32 %{name}{k + 1}, %r, 1, %c31, -1;" for k in range(20))
        sums = (f"{step} add.u32 %r, %{name}{k + 1}, %{name}{k};" for k, step in enumerate(steps))
        return f"mov.u32 %{name}0, %t; {''.join(sums)} {STORE}"

    body = ".reg .b32 %x<21>, %y<21>, %c31; mov.u32 %c31, 31;"
    lines = listing(
        after(schedule_cooperatively, START + body + either_side(BY_LANE, chain("x"), chain("y")))
    )
    saves = (line.split() for line in lines if line.startswith("mov"))
    kept = {target.partition("~")[0].rstrip(",") for _, target, x in saves if x[:2] in ("%x", "%y")}
    assert len(kept) == 1
    constants = [line for line in lines if line.startswith("mov.u32 %c31")]
    assert len(constants) == 1 + 2 * 19


def test_a_kernel_that_is_safe_in_whole_rows_chooses_at_its_start():
    body = f"{START} {BY_WARP} @%p {SHUFFLE} {SHUFFLE}"
    kernel = after(join_fallbacks, body)
    assert listing(kernel)[:2] == ["sreg.ntid.x.u32 %#1;", "and.b32 %#2, %#1, 31;"]
    assert (kernel.cooperative, kernel.fallback_reason.split()[0]) == ("", "warp")
    assert not after(join_fallbacks, body, directives=".reqntid 64, 2").fallback_reason
    assert after(join_fallbacks, body, directives=".reqntid 48, 2").cooperative


def test_a_loop_that_waits_keeps_one_backward_edge():
    body = f"{START} L: {SHUFFLE} {BY_LANE} @%p bra L; {STORE} bra L;"
    flow = Flow(after(schedule_cooperatively, body))
    ((latch,),) = map(flow.latches, flow.loops)
    assert [op.opcode.name for op in latch.instructions] == ["converge", "bra"]
