"""Wrong PTX gets a message that names the cause, a place, and a suggestion where there is one."""

import pytest

from ptxc import grammar
from ptxc.grammar import limits
from tests.grammar.reading import HEADER, errors, in_kernel, read

BEFORE = ".global .u32 g[4]; .func (.reg .b32 r) f(.reg .b32 a) {}"
# `^` marks where the error must point.
CASES = [
    ("^ad.s32 %r1, %r1, 1;", "unknown instruction `ad`", "did you mean `add`?"),
    ("^ADD.s32 %r1, %r1, 1;", "unknown instruction `ADD`", "did you mean `add`?"),
    ("ld^.gloabl.u32 %r1, [g];", "`ld` has no modifier `.gloabl`", "did you mean `.global`?"),
    ("add^.i32 %r1, %r1, 1;", "`add` has no modifier `.i32`", "32`?"),
    ("add^.sat.f64 %rd1, %rd1, %rd1;", "`.sat` is not allowed in", "remove `.sat`"),
    ("and^.u32 %r1, %r1, 1;", "`.u32` is not allowed in `and.u32`", ".b32"),
    ("cp.async.ca^.global.shared [%r1], [%rd1], 4;", "`.global` is not allowed", "use .shared"),
    ("mma.sync.aligned.m8n8k4^.col.row.f64.f64.f64.f64;", "`.col` is not allowed", "use .row"),
    ("^ld.relaxed.u32 %r1, [g];", "needs a modifier", "add .cta, .cluster, .gpu or .sys"),
    ("^mul.s32 %r1, %r1, 1;", "`mul.s32` needs a modifier", "add .hi, .lo or .wide"),
    ("^fma.f32 %f1, %f1, %f1, %f1;", "needs a modifier", ".rn"),
    ("^neg %r1, %r1;", "`neg` needs a type", ".s32"),
    ("^ld.shared.v4.b64 %r1, [%rd1];", "more than 128 bits", ""),
    ("add.s32 %r1, ^%r9, 1;", "the register `%r9` is not declared", "`%r0` to `%r8`"),
    ("add.s32 %r1, ^%zz, 1;", "the register `%zz` is not declared", ".reg"),
    ("mov.u32 %r1, ^%tdi.x;", "`%tdi` is not declared", "did you mean `%tid`?"),
    ("mov.u32 %r1, %^tid.q;", "`%tid` has no component `.q`", "`.x`"),
    ("{ .reg .b32 t; } mov.b32 ^t, 0;", "`t` is not declared", ""),
    ("loop: bra ^lop;", "the label `lop` is not defined", "did you mean `loop`?"),
    ("bra ^in; { in: }", "the label `in` is not defined", ""),
    ("L: ^L: ret;", "the label `L` is defined twice", ""),
    (".reg .b32 ^%r1;", "`%r1` is declared twice", ""),
    ("^add.s32 %r1, %r2;", "`add.s32` takes 3 operands, not 2", "write `add.s32 d, a, b;`"),
    ("^ret %r1;", "takes no operands, not 1", "write `ret;`"),
    ("add.s32 %r1, %r1, ^%f1;", "operand 3 of `add.s32` must be a .s32 or .b32 register", ""),
    ("add.s64 %rd1, ^%r1, %r1;", "not a .b32 register", ""),
    ("add.f32 %f1, %f1, ^1;", "not an integer constant", ""),
    ("mov.b32 ^5, %r1;", "operand 1 of `mov.b32` must be a 32-bit register, not", ""),
    ("add.s32 %r1, ^%tid.x, 1;", "read a special register with `mov`", ""),
    ("ld.global.u32 %r1, ^%rd1;", "must be an address in brackets", ""),
    ("ld.shared.u32 %r1, ^[g];", "not a `.global` variable", ""),
    ("ld.u32 %r1, [^%f1];", "`%f1` cannot be used as an address", "integer register"),
    ("ld.v4.u32 ^{%r1, %r2}, [g];", "must be a vector of 4, not a vector of 2", ""),
    ("vadd.u32.u32.u32 %r1, ^%r2.b7, %r2;", "not .b7", ""),
    ("bra ^%r1;", "must be a label", ""),
    ("@^%r1 ret;", "a guard must be a .pred register", ""),
    ("^bar.sync 16;", "the constant 16 is not allowed", "use 0 to 15"),
    ("call (%r1), ^f, ();", "`f` has 1 argument, but the call has 0", ""),
    ("call (%r1), ^f, (%rd1);", "argument 1 of `f` has 4 bytes, but the call's has 8", ""),
    ("call ^k;", "`k` is a kernel", ""),
    ("call ^%rd1;", "needs a prototype", ".callprototype"),
    ("mov.f32 %f1, ^0f3F80;", "`0f3F80` is not a number", "8 hexadecimal digits"),
    ("^mov.b32 %r1, 1/0;", "divides by zero", ""),
    ("mov.b32 %r1, 1\n^mov.b32 %r2, 1;", "unexpected `mov.b32`", "`;` may be missing"),
    ("ld.u32 %r1, [%rd^1;", "unexpected end of the statement", "`]`"),
    ("^ret", "`ret` does not end with `;`", ""),
    (".reg ^.b33 x;", "unexpected `.b33`", "did you mean `.b32`?"),
    (".local ^.align 3 .b8 x;", "power of two", ""),
    (".local .b8 ^x[];", "needs a length", ""),
    (".local .b8 x ^= 1;", "cannot have an initialiser", ""),
    ("^tcgen05.wait::ld.sync.aligned;", "tcgen05.wait::ld is not supported", "sm_89"),
]


@pytest.mark.parametrize(("marked", "cause", "advice"), CASES, ids=[case[0] for case in CASES])
def test_the_cause_the_place_and_the_advice(marked, cause, advice):
    [error] = errors(in_kernel(marked.replace("^", ""), BEFORE))
    before = marked.partition("^")[0]
    assert cause in error.message
    assert advice in error.help
    assert (error.line, error.column) == (6 + before.count("\n"), len(before) - before.rfind("\n"))


def test_several_errors_are_reported_and_other_functions_are_still_read():
    bad, worse, good = read(
        f"{HEADER}.entry bad() {{\nfoo;\nmov.b32 %x, 1;\nmov.b32 %x, 2;\n?;\nbra L;\n}}\n"
        ".entry worse(.param .u64 a .param .u64 b) {} .entry good() { ret; }"
    ).functions
    assert [error.line for error in bad.errors] == [5, 6, 8, 9]
    assert [(error.line, error.column) for error in worse.errors] == [(11, 28)]
    assert (good.errors, len(good.blocks[0].instructions)) == ([], 1)


def test_errors_stop_at_the_limit():
    assert len(errors(in_kernel("foo;\n" * 100))) == limits.ERRORS


@pytest.mark.parametrize(
    "spelling",
    [
        "tcgen05.alloc.cta_group::1.sync.aligned.b32",
        "cp.async.bulk.tensor.3d.im2col.shared::cluster.global.mbarrier::complete_tx::bytes",
        "multimem.ld_reduce.add.f32",
        "mma.sp.sync.aligned.m16n8k64.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32",
    ],
)
def test_a_refusal_says_why_and_what_to_do(spelling):
    verdict = grammar.refusal(spelling)
    [error] = errors(in_kernel(f"{spelling} {{%r1}}, [whatever + 1], 2;" * 3))
    assert (error.message, error.help) == (verdict.message, verdict.help)
    assert verdict.message.startswith(spelling.partition(".")[0])
    assert " is not supported: " in verdict.message
    assert verdict.help


def test_a_supported_spelling_has_no_refusal():
    assert grammar.refusal("ld.global.nc.L1::no_allocate.v4.f32") is None


def nested(depth):
    return in_kernel("{ .reg .b32 x;" * depth + "}" * depth)


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        (nested(limits.NESTING), nested(5000)),
        (in_kernel(f".reg .b32 %x<{2**31 - 1}>;"), in_kernel(f".reg .b32 %x<{2**31}>;")),
        (f"{HEADER}.global .u32 x[{2**30}];", f"{HEADER}.global .u32 x[{2**15}][{2**15 + 1}];"),
        (f"{HEADER}.global .u8 x<4096>;", f"{HEADER}.global .u8 x<2000000000>;"),
        (in_kernel(".local .u8 x<4096>;"), in_kernel(".local .u8 x<2000000000>;")),
        (
            f"{HEADER}.global .u8 x[2][{2**20}] = {{{{1}}, {{1}}}};",
            f"{HEADER}.global .u8 x[2][{2**30}] = {{{{1}}, {{1}}}};",
        ),
        (in_kernel(f"mov.f32 %f1, 0.{'1' * 300};"), in_kernel(f"mov.b32 %r1, {'1' * 9000};")),
    ],
    ids=["nesting", "registers", "array", "names", "local names", "initialiser", "digits"],
)
def test_limits(within, beyond):
    assert errors(within) == []
    [error] = errors(beyond)
    assert "the limit of" in error.message


def test_the_limit_on_registers_in_use(monkeypatch):
    monkeypatch.setattr(limits, "USED_REGISTERS", 2)
    assert errors(in_kernel("mov.b32 %r1, %r2;")) == []
    assert "the limit of 2" in errors(in_kernel("add.s32 %r1, %r2, %r3;"))[0].message


def test_the_limit_on_variables(monkeypatch):
    monkeypatch.setattr(limits, "VARIABLES", 4)
    assert errors(in_kernel(".local .u8 x<4>;", ".global .u8 y<3>;")) == []
    [error] = errors(in_kernel(".local .u8 x<5>; .local .u8 y;"))
    assert "more variables than the limit of 4" in error.message
    assert "more names than the limit of 4" in errors(f"{HEADER}.global .u8 y<5>;")[0].message


def test_deep_expressions_need_no_recursion():
    assert errors(in_kernel(f"mov.b32 %r1, {'(-' * 5000}1{')' * 5000};")) == []
