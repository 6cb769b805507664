"""The few machine instructions that matter, on each family of GPU."""

import re

import pytest

from ptxc import emit, grammar, passes
from ptxc.targets import parse_target
from ptxc.toolchain.llvm import LlvmModule
from tests.passes.running import source

FAMILIES = ("gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942")
# Each thread starts with %r, %s and %i, or %f and %g, from memory and stores %r at the end.
LOAD = """
    .shared .align 16 .b8 box[1024];
    ld.param.u64 %b, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, 16, %b;
    ld.global.v4.u32 {%r, %s, %i, _}, [%a]; mov.b32 %f, %r; mov.b32 %g, %s;
"""
STORE = "st.global.u32 [%a], %r; ret;"
AS_FLOAT = "mov.b32 %r, %f;"
EXCHANGE = r"_dpp|permlane|swizzle|readlane"

# The PTX, what its code must hold, and what it must not.
WINS = {
    **{
        f"shuffle {mode} {by}": (
            f"shfl.sync.{mode}.b32 %r, %r, {by}, {bounds}, -1;",
            EXCHANGE,
            "bpermute",
        )
        for mode, bounds in (("bfly", 31), ("down", 31), ("up", 0), ("idx", 31))
        for by in (1, 4, 16)
    },
    "shuffle within quads": ("shfl.sync.bfly.b32 %r, %r, 2, 31, -1;", "_dpp", "ds_"),
    "reduction": ("redux.sync.add.u32 %r, %r, -1;", "_dpp", "bpermute|s_cbranch"),
    "vote": (
        "setp.lt.u32 %p, %r, %s; vote.sync.ballot.b32 %r, %p, -1;",
        "v_cmp_lt_u32",
        "ds_|cndmask",
    ),
    "generic access to an argument": ("ld.u32 %r, [%a+64];", "global_load.*offset:64", "flat_"),
    "generic access to shared memory": (
        "cvta.shared.u64 %c, box; mad.wide.u32 %c, %t, 16, %c; ld.v4.u32 {%r, %s, %i, %t}, [%c+32];"
        "lop3.b32 %r, %r, %s, %i, 0x96; add.u32 %r, %r, %t;",
        r"ds_(load|read)_b128.*offset:32",
        "flat_",
    ),
    "uniform read-only load": (
        "st.global.u32 [%a+4], %s; ld.global.nc.u32 %r, [%b+4000];",
        r"s_load_(dword|b32).*0xfa0",
        "global_load.*4000",
    ),
    "local array with constant indices": (
        ".local .align 4 .b8 mem[16]; mov.u64 %c, mem; cvta.local.u64 %c, %c; st.u32 [%c+8], %s;"
        "cvta.to.local.u64 %c, %c; ld.local.u32 %r, [%c+8];",
        "global_store",
        "scratch_|buffer_|flat_",
    ),
    "asynchronous copies in flight together": (
        "shl.b32 %i, %t, 4; mov.u32 %s, box; add.u32 %i, %i, %s;"
        + "".join(
            f"cp.async.cg.shared.global [%i+{k * 256}], [%a+{k * 512}], 16;" for k in (1, 2, 3)
        )
        + "cp.async.wait_all;",
        r"(global_load((?!ds_|vmcnt|loadcnt).)*){3}",
        "flat_",
    ),
    "shift by a masked amount": (
        "and.b32 %s, %s, 15; shl.b32 %r, %r, %s;",
        "v_lshlrev_b32",
        "cndmask",
    ),
    "conversion to an integer": ("cvt.rzi.s32.f32 %r, %f;", "v_cvt_i32_f32", "cndmask|v_cmp"),
    "flushing arithmetic": (
        "mul.ftz.f32 %f, %f, %g; add.ftz.f32 %f, %f, %g;" + AS_FLOAT,
        "v_fma",
        "v_cmp",
    ),
    "default arithmetic": (
        "mul.f32 %f, %f, %g; add.f32 %f, %f, %g;" + AS_FLOAT,
        "v_fma",
        "v_cmp|setreg",
    ),
    "arithmetic with a rounding": (
        "mul.rn.f32 %f, %f, %g; add.rn.f32 %f, %f, %g;" + AS_FLOAT,
        "v_mul_f32",
        "v_fma|v_mad_f32",
    ),
    "saturation": ("add.sat.f32 %f, %f, %g;" + AS_FLOAT, "v_add_f32.*clamp", "v_min|v_med"),
    "packed halves": ("fma.rn.f16x2 %r, %r, %s, %i;", "v_pk_fma_f16", "v_cvt"),
    "dp4a": ("dp4a.s32.s32 %r, %r, %s, %i;", "v_dot4c?_i32_iu?8", "v_mul_i32|v_bfe"),
    "prmt": ("prmt.b32 %r, %r, %s, 0x6240;", "v_perm_b32", "v_and_b32_e32 v\\d+, 0xff|v_or"),
    "lop3": ("lop3.b32 %r, %r, %s, %i, 0xca;", "v_bfi_b32", "v_xor|v_or_"),
    "shared float atomic": ("red.shared.add.f32 [box], %f;", "ds_add_f32", "cmpst|cmpstore"),
}


def assembly(body, arch, before=""):
    target = parse_target(arch)
    module = grammar.read(grammar.outline(source(LOAD + body + STORE, before), "test.ptx"))
    passes.run(module, target)
    emitted = emit.emit_module(module, target)
    assert emitted.refused == {}
    with LlvmModule(emitted.text, target) as llvm:
        llvm.optimize(2)
        return " ".join(re.findall(r"^\t([a-z][^;\n]*)", llvm.assembly(2), re.MULTILINE))


@pytest.mark.parametrize("arch", FAMILIES)
@pytest.mark.parametrize("name", WINS)
def test_the_native_form_is_used(name, arch):
    body, wanted, unwanted = WINS[name]
    code = assembly(body, arch)
    assert re.search(wanted, code), code
    assert not re.search(unwanted, code), code


@pytest.mark.parametrize("arch", ["gfx1100", "gfx90a"])
@pytest.mark.parametrize("managed", ["", ".attribute(.managed)"])
def test_a_float_atomic_is_native_on_a_variable_in_the_cards_memory(arch, managed):
    body = "mov.u64 %c, sums; mul.wide.u32 %b, %t, 4; add.u64 %c, %c, %b;"
    body += "red.global.add.f32 [%c], %f;"
    code = assembly(body, arch, f".global {managed} .f32 sums[64];")
    assert ("global_atomic_add_f32" in code) == (not managed)


@pytest.mark.parametrize("arch", FAMILIES)
def test_a_global_float_atomic_is_native_only_where_that_works_on_host_memory_too(arch):
    code = assembly("red.global.add.f32 [%a+4], %f;", arch)
    native = arch in ("gfx1201", "gfx942")
    assert ("global_atomic_add_f32" in code) == native
