from ptxc.ir.nodes import Register
from ptxc.passes.prepare.call_parameters import lower_call_parameters
from tests.passes.running import after, listing

CALLEE = ".func (.param .b32 y) f(.param .align 4 .b8 x[12]) { ret; }"


def test_a_scalar_argument_becomes_a_register():
    kernel = after(lower_call_parameters, "ld.param.u32 %r, [n];")
    assert listing(kernel) == ["mov.u32 %r, %.n;"]


def test_an_argument_stays_in_memory_if_it_is_read_in_parts_or_its_address_is_taken():
    kernel = after(lower_call_parameters, "ld.param.u32 %r, [out+4]; mov.u64 %a, n;")
    assert listing(kernel) == ["ld.param.u32 %r, [out+4];", "mov.u64 %a, n;"]
    assert [parameter.space for parameter in kernel.parameters] == ["param", "param"]


def test_an_argument_that_is_not_aligned_to_its_size_stays_in_memory():
    kernel = after(lower_call_parameters, "ret;", parameters=".param .align 4 .b8 pair[8]")
    assert not isinstance(kernel.parameters[0], Register)


def test_a_call_frame_is_a_register_if_moved_whole_and_local_memory_if_not():
    body = """
        .param .align 4 .b8 given[12]; .param .b32 got;
        st.param.b32 [given+8], %r; call (got), f, (given); ld.param.b32 %s, [got];
    """
    assert listing(after(lower_call_parameters, body, before=CALLEE)) == [
        "st.local.b32 [given+8], %r;",
        "call {%.got}, f, {given};",
        "mov.b32 %s, %.got;",
    ]
