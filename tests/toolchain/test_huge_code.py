"""Huge code is cut up for the back end. With the limits set low, so is ordinary code."""

import re

import numpy as np
import pytest

from benchmarks.compile_time import generated
from ptxc.toolchain.text import Module
from ptxc.toolchain.tuning import huge_code
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets
from tests.driver.modules import kernel, module
from tests.toolchain.compiling import compiled


def rewritten(rewrite, body, *arguments):
    """The lines of a function's body."""
    (function,) = Module(f"define void @f() {{\n{body}}}\n").defined
    rewrite(function, *arguments)
    return "".join(str(function).splitlines(keepends=True)[1:-1])


def stores(assembly):
    return len(re.findall(r"\tglobal_store", assembly))


@pytest.mark.parametrize("arch", ["gfx1100", "gfx942"])
def test_the_cuts_of_a_long_block_survive_to_the_machine_code(arch, monkeypatch):
    source = generated.module(1, 500)
    assert "s_cbranch" not in compiled(source, arch)[1]
    monkeypatch.setattr(huge_code, "LONGEST", 100)
    assert compiled(source, arch)[1].count("s_cbranch") >= 3


def test_a_cut_leaves_allocas_in_the_entry_and_a_switch_whole(monkeypatch):
    monkeypatch.setattr(huge_code, "LONGEST", 2)
    allocas = "  %a = alloca i32\n" * 5
    switch = "  switch i32 0, label %x [\n" + "    i32 1, label %x\n" * 5 + "  ]\n"
    join = "x:\n  %p = phi i32 [ 0, %entry ]\n  ret void\n"
    body = f"entry:\n{allocas}" + "  fence acquire\n" * 6 + switch + join
    text = rewritten(huge_code.cut_long_blocks, body)
    assert text.startswith(f"entry:\n{allocas}")
    last = re.findall(r"(cut.\d+):", text)[-1]
    assert text.endswith(switch + join.replace("entry", last))


def test_integers_that_cross_parts_are_annotated_at_no_cost(monkeypatch):
    source = generated.module(1, 400, 20)
    plain_ir, plain = compiled(source, "gfx1100")
    monkeypatch.setattr(huge_code, "LONGEST", 100)
    monkeypatch.setattr(huge_code, "HUGE", 300)
    ir, assembly = compiled(source, "gfx1100")
    assert "llvm.annotation" not in plain_ir
    assert ir.count("call i32 @llvm.annotation") >= 10
    assert stores(assembly) == stores(plain)
    assert assembly.count("\n\tv_") <= plain.count("\n\tv_") * 1.1


def test_an_annotation_follows_the_last_phi(monkeypatch):
    monkeypatch.setattr(huge_code, "LONGEST", 3)
    monkeypatch.setattr(huge_code, "HUGE", 1)
    phis = "b:\n  %x = phi i32 [ 0, %a ]\n  %y = phi i32 [ 0, %a ]\n"
    text = rewritten(huge_code.break_integer_chains, f"{phis}  fence acquire\n  ret i32 %x\n", 32)
    assert text.removeprefix(phis).splitlines() == [
        "  %guard.1 = call i32 @llvm.annotation.i32.p0(i32 %x, ptr null, ptr null, i32 0)",
        "  fence acquire",
        "  ret i32 %guard.1",
    ]


@pytest.mark.parametrize("arch", default_targets()[:2])
def test_a_block_that_is_cut_computes_the_same(arch):
    expected, lines = np.arange(64, dtype=np.uint32), []
    for step in range(huge_code.LONGEST * 3 // 2):
        lines.append(f"shr.u32 %r2, %r1, 7; xor.b32 %r1, %r1, %r2; add.u32 %r1, %r1, {step};")
        expected = (expected ^ expected >> 7) + np.uint32(step)
    source = module(kernel("k", "mad.wide.u32 %rd1, %r1, 4, %rd1;\n" + "\n".join(lines)))
    output = Arg(True, bytes(256), "u32", expected.tobytes())
    case = Case("cut", "cut", source, "k", (1, 1, 1), (64, 1, 1), 0, (output,))
    with Runner(arch) as runner:
        assert [result.problem for result in runner.run([case])] == [""]


def test_a_block_of_matrix_products_is_cut_only_if_it_is_huge(monkeypatch):
    monkeypatch.setattr(huge_code, "LONGEST", 2)
    text = "entry:\n" + "  call void @llvm.amdgcn.wmma.f32()\n" * 10 + "  ret void\n"
    assert rewritten(huge_code.cut_long_blocks, text) == text
    monkeypatch.setattr(huge_code, "HUGE", 5)
    assert "cut.1:" in rewritten(huge_code.cut_long_blocks, text)
