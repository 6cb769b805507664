"""Which kernels get the cooperative schedule. The conformance suites show that it works."""

import pytest

from ptxc.passes.cooperative import schedule_cooperatively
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
NEITHER, WAVE64, BOTH = (False, False), (False, True), (True, True)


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
    "a loop to a count that is rounded to warps": (strided(THREAD, ROUNDED), NEITHER),
    "the same from the lane number": (strided(LANE, ROUNDED, "32"), NEITHER),
    "the same with the count first": (
        strided(THREAD, ROUNDED, test="setp.gt.s32 %q, %m, %i;"),
        NEITHER,
    ),
    "the same with the thread's register used again": (
        strided(THREAD, ROUNDED, then="M: add.u32 %t, %t, 1; setp.lt.u32 %q, %t, %r; @%q bra M;"),
        NEITHER,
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
    "a shuffle that whole warps skip": (f"{BY_WARP} @%p {SHUFFLE} {SHUFFLE}", NEITHER),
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
        BOTH,
    ),
    "a queue": (
        repeat(f"atom.global.add.u32 %r, [%a+4], 1; {STORE}", "setp.lt.u32 %q, %r, %s;"),
        NEITHER,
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
    assert tuple(bool(kernel.cooperative) for kernel in kernels) == expected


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
    kept = {line.split()[1] for line in lines if line.split()[1].startswith("%.kept")}
    assert len(kept) == 2  # the last value and the address
    assert lines.count("mov.u32 %c31, 31;") == 1 + 2 * 19
