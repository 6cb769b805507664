"""A kernel's code does not depend on the kernels that share its unit."""

import io
import re

import pytest
from elftools.elf.elffile import ELFFile

import ptxc
from ptxc.targets import TARGETS
from ptxc.toolchain import parts
from ptxc.toolchain.llvm import LlvmModule
from ptxc.toolchain.text import Module
from ptxc.toolchain.tuning import huge_code, inlining
from tests.conformance.cases import Arg, Case
from tests.conformance.runner import Runner, default_targets
from tests.driver.modules import kernel, module
from tests.toolchain.compiling import BUILDS, build, compiled, emitted

ARCH = "gfx942"
PAIRS = "".join(
    f"ld.global.f32 %r2, [%rd1+{at}]; add.rn.f32 %r2, %r2, %r1; st.global.f32 [%rd1+{at}], %r2;"
    for at in range(4, 20, 4)
)
PLAIN = kernel("plain", PAIRS + "mul.lo.u32 %r2, %r1, 3; mad.lo.u32 %r1, %r1, 5, %r2;")
DENSE = kernel("dense", "fma.rn.f32 %r1, %r1, %r1, %r1;" * 64)
LONG = kernel("long", "shr.u32 %r2, %r1, 7; xor.b32 %r1, %r1, %r2;" * 200)
FUNCTION = """.global .u32 total = 7;
.func (.reg .b32 y) mix(.reg .b32 x) {
    .reg .b32 %s; ld.global.u32 %s, [total]; mad.lo.u32 y, x, x, %s; ret;
}"""
CALL = "call (%r1), mix, (%r1);"
ONCE, OFTEN = kernel("once", CALL), kernel("often", CALL * 9)


def machine_code(source, llvm):
    with LlvmModule(emitted(source, ARCH), TARGETS[ARCH], llvm) as program:
        program.optimize(2)
        files = [ELFFile(io.BytesIO(each)) for each in program.objects(2)]
    return {
        symbol.name: file.get_section_by_name(".text").data()[symbol["st_value"] :][
            : symbol["st_size"]
        ]
        for file in files
        for symbol in file.get_section_by_name(".symtab").iter_symbols()
        if symbol["st_info"]["type"] == "STT_FUNC"
    }


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(huge_code, "HUGE", 300)
    monkeypatch.setattr(inlining, "_SMALL", 0)
    monkeypatch.setattr(inlining, "_GROWTH", 0)


@pytest.mark.parametrize("name", BUILDS)
def test_a_kernel_has_the_same_code_alone_and_among_others(name, low_limits):
    kernels = {"plain": PLAIN, "dense": DENSE, "long": LONG, "once": ONCE, "often": OFTEN}
    together = machine_code(module(FUNCTION, *kernels.values()), build(name))
    for each, text in kernels.items():
        assert machine_code(module(FUNCTION, text), build(name))[each] == together[each], each


def test_plain_kernels_stay_together():
    text = emitted(module(PLAIN, DENSE, PLAIN.replace("plain", "other")), ARCH)
    divided = [[each.name for each in part.defined] for part in parts.divide(Module(text), 2)]
    assert divided == [["@plain", "@other"], ["@dense"]]


def test_a_text_is_one_module_with_every_kernel_and_each_variable_once(low_limits):
    ir, assembly = compiled(module(FUNCTION, ONCE, OFTEN, DENSE), ARCH)
    assert {each.name for each in Module(ir).defined if each.is_kernel} == {
        "@once",
        "@often",
        "@dense",
    }
    assert len(re.findall(r"^total:|\.amdgpu_metadata", assembly, re.MULTILINE)) == 2


@pytest.mark.parametrize("arch", default_targets()[:1])
def test_parts_share_a_variable_and_a_functions_address(arch):
    table = ".global .u64 table = mix;"
    pointed = kernel(
        "pointed",
        "ld.global.u64 %rd2, [table]; mov.u64 %rd3, mix; sub.u64 %rd3, %rd3, %rd2;"
        "cvt.u32.u64 %r1, %rd3; p: .callprototype (.reg .b32 _) _ (.reg .b32 _);"
        "call (%r1), %rd2, (%r1), p;",
    )
    source = module(FUNCTION, table, DENSE, ONCE, pointed)
    code = bytes(ptxc.compile(source, arch, jobs=1, debug=True))
    out = Arg(True, bytes(4), "u32", (7).to_bytes(4, "little"))
    cases = [
        Case(name, "", "", name, (1, 1, 1), (1, 1, 1), 0, (out,), code=code)
        for name in ("once", "pointed")
    ]
    with Runner(arch) as runner:
        assert [result.problem for result in runner.run(cases)] == ["", ""]
