"""What the table of targets claims, LLVM can generate."""

import llvmlite.binding
import pytest

from ptxc.targets import TARGETS
from ptxc.toolchain.libraries import LLVM_MAJOR
from ptxc.toolchain.llvm import LlvmModule
from ptxc.toolchain.llvm_builds import find_llvm

MFMA = ", i32 0, i32 0, i32 0"
# The result's type, the intrinsic, its arguments with {} for a loaded value, and the instruction.
USES = {
    "dot2_f16": ("float", "fdot2", "<2 x half>{}, <2 x half>{}, float{}, i1 0", "v_dot2"),
    "dot2_bf16": (
        "float",
        "fdot2.f32.bf16",
        "<2 x bfloat>{}, <2 x bfloat>{}, float{}, i1 0",
        "_f32_bf16",
    ),
    "dot4_i8": ("i32", "sdot4", "i32{}, i32{}, i32{}, i1 0", "v_dot4"),
    "dot4_iu8": ("i32", "sudot4", "i1 1, i32{}, i1 0, i32{}, i32{}, i1 0", "v_dot4_i32_iu8"),
    "permlanex16": ("i32", "permlanex16", "i32{}, i32{}, i32 1, i32 2, i1 0, i1 0", "permlanex16"),
    "fp8_ocp": ("float", "cvt.f32.fp8", "i32{}, i32 0", "v_cvt_f32_fp8"),
    "mfma_xf32": (
        "<4 x float>",
        "mfma.f32.16x16x8.xf32",
        "<2 x float>{}, <2 x float>{}, <4 x float>{}" + MFMA,
        "xf32",
    ),
    "mfma_fp8": (
        "<4 x float>",
        "mfma.f32.16x16x32.fp8.fp8",
        "i64{}, i64{}, <4 x float>{}" + MFMA,
        "fp8_fp8",
    ),
}


def assembly(target, lines):
    body = "".join(f"  {line}\n" for line in lines)
    text = f'target triple = "amdgcn-amd-amdhsa"\ndefine void @f(ptr %p) {{\n{body}  ret void\n}}'
    with LlvmModule(text, target) as module:
        module.optimize(1)
        return module.assembly(1)


def use(capability):
    result, intrinsic, arguments, _ = USES[capability]
    operands = []
    for index, argument in enumerate(arguments.split(", ")):
        if argument.endswith("{}"):
            yield f"%{capability}{index} = load volatile {argument[:-2]}, ptr %p"
        operands.append(argument.format(f" %{capability}{index}"))
    yield f"%{capability} = call {result} @llvm.amdgcn.{intrinsic}({', '.join(operands)})"
    yield f"store volatile {result} %{capability}, ptr %p"


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_each_capability_has_its_instruction(target):
    if find_llvm().major < target.oldest_llvm:
        pytest.skip("ptxc refuses the target with this LLVM")
    claimed = sorted(target.capabilities & USES.keys())
    packed = ["%a = load <2 x float>, ptr %p", "%b = fmul <2 x float> %a, %a"]
    lines = [*packed, "store volatile <2 x float> %b, ptr %p"]
    text = assembly(target, lines + [line for each in claimed for line in use(each)])
    assert [each for each in claimed if USES[each][3] not in text] == []
    assert ("v_pk_mul_f32" in text) == ("packed_f32" in target.capabilities)


def test_the_stated_llvm_is_the_installed_one():
    assert llvmlite.binding.llvm_version_info[0] == LLVM_MAJOR
