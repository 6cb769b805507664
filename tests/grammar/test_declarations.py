"""Variables, their initial values, and the headers of functions."""

import struct

import pytest

from ptxc.diagnostics import PtxError
from ptxc.ir.nodes import Register, Relocation
from tests.grammar.reading import HEADER, kernel, read


@pytest.mark.parametrize(
    ("declaration", "size", "align", "data"),
    [
        (".u32 x", 4, 4, b""),
        (".align 16 .b8 x[5] = {1, -1, 0x10, 010}", 5, 16, bytes([1, 255, 16, 8])),
        (".s16 x[] = {-2, 1+2, 70000}", 6, 2, struct.pack("<hhH", -2, 3, 70000 & 0xFFFF)),
        (".u8 x[][3] = {{1}, {2, 3}}", 6, 1, bytes([1, 0, 0, 2, 3])),
        (".v2 .u16 x[2] = {{1, 2}, {3, 4}}", 8, 4, struct.pack("<4H", 1, 2, 3, 4)),
        (
            ".f32 x[3] = {0f7FC00001, 0.1, -1e99}",
            12,
            4,
            struct.pack("<IfI", 0x7FC00001, 0.1, 0xFF8 << 20),
        ),
        (".f64 x[2] = {0f3F800000, -2.5}", 16, 8, struct.pack("<2d", 1, -2.5)),
        (".u8 x[2] = {0xFF(0x1234), 0xFF00(0x1234)}", 2, 1, b"\x34\x12"),
    ],
)
def test_sizes_and_initial_bytes(declaration, size, align, data):
    [variable] = read(f"{HEADER}.global {declaration};").variables
    assert (variable.size, variable.align, variable.data) == (size, align, data)


def test_addresses_in_initialisers_may_name_later_items():
    module = read(
        f"{HEADER}.global .u64 t[3] = {{7, generic(x)+4, f}};"
        ".global .u8 b[2] = {1, 0xFF00(generic(x)+8)}; .const .u32 x[4]; .func f() {}"
    )
    t, b, x = module.variables
    assert t.relocations == (Relocation(8, 8, x, 4, True), Relocation(16, 8, module.functions[0]))
    assert b.relocations == (Relocation(1, 1, x, 8, True, 1),)
    assert t.data == b"\7" + bytes(23)


def test_attributes_linkage_and_opaque_types():
    managed, dynamic, texture = read(
        f"{HEADER}.visible .global .attribute(.managed) .u32 m; .extern .shared .align 16 .b8 d[];"
        ".global .samplerref s = { filter_mode = nearest, addr_mode_0 = wrap };"
    ).variables
    assert (managed.managed, managed.linkage, managed.is_array) == (True, "visible", False)
    assert (dynamic.space, dynamic.size, dynamic.is_array) == ("shared", 0, True)
    assert texture.type.name == "samplerref"


def test_variables_of_a_body_belong_to_the_function():
    function = kernel(".shared .u32 a<2>; { .const .u8 a0 = 3; }")
    assert [(v.space, v.data) for v in function.variables] == [
        *[("shared", b"")] * 2,
        ("const", b"\3"),
    ]
    assert len({variable.name for variable in function.variables}) == 3


def test_parameters_and_directives():
    k, f = read(
        f"{HEADER}.entry k(.param .u64 .ptr.global.align 1 a, .param .align 8 .b8 s[12])"
        ".reqntid 128 .minnctapersm 2 {} .func (.reg .v2 .f32 r) f(.param .b8 rest[]) .noreturn;"
    ).functions
    assert [(p.space, p.size, p.align) for p in k.parameters] == [("param", 8, 8), ("param", 12, 8)]
    assert k.directives == {"reqntid": (128, 1, 1), "minnctapersm": (2,)}
    assert [type(result) for result in f.results] == [Register, Register]
    assert (f.blocks, f.directives, f.errors) == ([], {"noreturn": ()}, [])


def test_a_wrong_variable_refuses_only_the_functions_that_reach_it():
    use = "{{ .reg .b64 r; mov.b64 r, {}; }}".format
    functions = read(
        f"{HEADER}.global .u64 holder = bad;\n.global .u8 bad[1] = {{1, 2}};\n.global .u8 good;"
        f".entry a() {use('bad')} .entry b() {use('holder')} .entry c() {use('good')}"
    ).functions
    assert [[error.line for error in function.errors] for function in functions] == [[5], [5], []]


def test_a_wrong_variable_that_nothing_uses_is_still_an_error():
    with pytest.raises(PtxError, match="more than 1 elements"):
        read(f"{HEADER}.global .u8 bad[1] = {{1, 2}};")
