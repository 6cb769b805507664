from ptxc.passes.prepare.inline import inline_waiting_functions
from tests.passes.running import after, listing


def inlined(callee, call="call (%s), f, (%r);"):
    before = f".func (.reg .b32 y) f(.reg .b32 x) {{ {callee} ret; }}"
    return listing(after(inline_waiting_functions, call, before=before))


def test_a_function_with_a_barrier_is_copied_in_with_registers_of_its_own():
    assert inlined("bar.sync 0; add.u32 y, x, 1;") == [
        "mov.b32 %1@x, %r;",
        "bar.sync 0;",
        "add.u32 %1@y, %1@x, 1;",
        "mov.b32 %s, %1@y;",
    ]


def test_a_function_that_waits_for_nothing_is_left_to_llvm():
    assert inlined("add.u32 y, x, 1;") == ["call {%s}, f, {%r};"]


def test_an_exit_ends_the_kernel_and_what_follows_the_call_is_gone():
    assert inlined("exit;", "call (%s), f, (%r); trap;") == ["mov.b32 %1@x, %r;"]
