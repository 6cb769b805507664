from ptxc.passes.prepare.normalize import normalize
from tests.passes.running import after, listing


def test_a_guarded_instruction_gets_a_block_of_its_own():
    assert listing(after(normalize, "@%p add.u32 %r, %r, 1; ret;"), labels=True) == [
        *(".entry:", "bra entry.0;"),
        *("entry.0:", "branch %p, .2, .3;"),
        *(".2:", "add.u32 %r, %r, 1;", "bra .3;"),
        *(".3:", "ret;"),
    ]


def test_a_negated_guard_swaps_the_sides_and_an_empty_side_is_skipped():
    kernel = after(normalize, "@!%p bra A; bra B; A: trap; B: ret;")
    assert listing(kernel) == ["branch %p, B, A;", "trap;"]
    assert len(kernel.blocks) == 4


def test_a_block_that_fell_through_jumps_and_the_last_one_returns():
    lines = listing(after(normalize, "mov.u32 %r, 1; NEXT: mov.u32 %s, 2;"), labels=True)
    assert lines[3:] == ["mov.u32 %r, 1;", "bra NEXT;", "NEXT:", "mov.u32 %s, 2;", "ret;"]


def test_code_after_an_exit_is_dropped_and_a_kernel_returns():
    assert listing(after(normalize, "exit; mov.u32 %r, 1;"), labels=True)[2:] == [
        "entry.0:",
        "ret;",
    ]


def test_new_instructions_keep_the_line_of_their_cause():
    kernel = after(normalize, "ret;\n")
    guarded = after(normalize, "\n\n@%p trap;\n")
    assert guarded.blocks[1].instructions[0].line == kernel.blocks[1].instructions[0].line + 2
