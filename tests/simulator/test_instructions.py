"""Encodings and modes that compilers seldom emit, in assembly, against the manuals' rules."""

import numpy as np
import pytest

from tests.simulator.building import assemble, run_in_registers
from tests.simulator.gpu import TARGETS, wave_size

RDNA, CDNA = TARGETS[:3], TARGETS[3:]
ONE, NAN, DENORMAL = 0x3F800000, 0x7FC00000, 0x00000123
SET_MODE = "s_setreg_imm32_b32 hwreg(1, {}, {}), {}\n".format
ROUND, DENORMALS = (lambda mode: SET_MODE(0, 4, 5 * mode)), (lambda mode: SET_MODE(4, 4, 5 * mode))

# Targets, code, v4 to v7 before, and v4 after.
VALUES = [
    *(
        (TARGETS, ROUND(mode) + "v_add_f32 v4, v5, v6", (0, ONE | sign, 0x33C00000 | sign), want)
        for sign, wants in ((0, (1, 1, 0, 0)), (1 << 31, (1, 0, 1, 0)))
        for mode, want in enumerate((ONE | sign) + up for up in wants)
    ),
    (CDNA, ROUND(3) + "v_cvt_f16_f32 v4, v5", (0, 0x7F000000), 0x7BFF),
    (TARGETS, ROUND(1) + "v_cvt_f32_u32 v4, v5", (0, 0x1000001), 0x4B800001),
    (TARGETS, ROUND(1) + "v_rndne_f32 v4, 0.5", (), 0),
    (TARGETS, DENORMALS(3) + "v_mul_f32 v4, 1.0, v5", (0, DENORMAL), DENORMAL),
    (TARGETS, DENORMALS(2) + "v_mul_f32 v4, 0x4e800000, v5", (0, DENORMAL), 0),
    (TARGETS, DENORMALS(1) + "v_mul_f32 v4, 0x4e800000, v5", (0, 1), 0x04000000),
    (TARGETS, DENORMALS(1) + "v_mul_f32 v4, -0.5, v5", (0, 0x00800000), 0x80000000),
    (TARGETS, DENORMALS(0) + "v_pk_add_f16 v4, v5, v5", (0, 0x3C000001), 0x40000000),
    (TARGETS, "v_rcp_f32 v4, v5", (0, 0x007FFFFF), 0x7F800000),
    (TARGETS, "v_exp_f32 v4, 0xc3020000", (), 0),
    (TARGETS, "v_mul_f32_e64 v4, -|v5|, v6 mul:4", (0, ONE, ONE), 0xC0800000),
    (TARGETS, "v_add_f32_e64 v4, v5, v5 clamp", (9, NAN), 0),
    (TARGETS[:2] + CDNA, "v_min_f32 v4, v5, 1.0", (0, 0x7F800001), 0x7FC00001),
    (["gfx1201"], "v_min_num_f32_e64 v4, v5, 1.0", (0, 0x7F800001), ONE),
    (TARGETS, "v_cvt_i32_f32 v4, v5", (0, 0x7F000000), 0x7FFFFFFF),
    (TARGETS, "v_cvt_u32_f32 v4, v5", (9, NAN), 0),
    (TARGETS, "v_cvt_pkrtz_f16_f32 v4, v5, v6", (0, ONE + 0x1FFF, 0xFF000000), 0xFBFF3C00),
    (TARGETS, "v_perm_b32 v4, v5, v6, v7", (0, 0x11223344, 0x55668877, 0x0D0C0806), 0xFF00FF22),
    (TARGETS, "v_sad_u8 v4, v5, v6, 1", (0, 0x01FF0310, 0x02000510), 259),
    (TARGETS, "v_dot4_u32_u8 v4, v5, v6, v7 clamp", (0, 0xFF, 0xFF, 0xFFFFFF00), 0xFFFFFFFF),
    (RDNA[1:], "v_dot4_i32_iu8 v4, v5, v6, 1 neg_lo:[1,0,0]", (0, 0x02FF, 0x03FF), 2**32 - 248),
    (TARGETS, "v_pk_sub_i16 v4, v5, v6 op_sel:[1,0] op_sel_hi:[0,0]", (0, 0x50009, 1), 0x80004),
    (CDNA, "v_add_u16 v4, v5, v5", (0xAAAAAAAA, 1), 2),
    (CDNA, "v_mad_u16 v4, v5, v5, v5", (0xAAAAAAAA, 2), 0xAAAA0006),
    (["gfx1030"], "v_add_nc_u16 v4, v5, v5", (0xAAAAAAAA, 1), 0xAAAA0002),
    (RDNA[1:], "v_add_f16 v4.h, v5.h, v5.l", (0xAAAAAAAA, 0x3C004000), 0x4200AAAA),
    (CDNA, "v_mov_b32_sdwa v4, v5 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", (1, 0x81), 0xFFFF8100),
    (CDNA, "v_mov_b32_sdwa v4, sext(v5) dst_sel:WORD_1 src0_sel:BYTE_2", (1, 0x800000), 0xFF800001),
    (RDNA[1:], "v_dual_mov_b32 v5, v4 :: v_dual_mov_b32 v4, v5", (1, 2), 2),
    (["gfx942"], "v_cvt_pk_fp8_f32 v4, 1.0, v5", (0, 0x43800000), 0x8040),
    (["gfx950"], "v_cvt_pk_fp8_f32 v4, 1.0, v5 op_sel:[0,0,1]", (1, 0x43E00000), 0x7E380001),
    (["gfx1201"], "v_cvt_f32_bf8_e64 v4, v5 byte_sel:2", (0, 0xFC0000), 0xFF800000),
    (["gfx950"], "v_cvt_pk_bf16_f32 v4, v5, v6", (0, ONE + 0x8000, ONE + 0x18000), 0x3F823F80),
    (["gfx950"], "v_bitop3_b32 v4, v5, v6, v7 bitop3:0x6b", (0, 0xF0, 0xCC, 0xAA), 0xFFFFFF6B),
    (["gfx90a"], "v_dot2_f32_f16 v4, v5, v6, 0", (9, 1, 0x3C00), 0),
    (["gfx942"], "v_dot2_f32_f16 v4, v5, v6, 0", (9, 1, 0x3C00), 0x33800000),
    (TARGETS, "s_quadmask_b32 s4, 0x80100f\nv_mov_b32 v4, s4", (), 0b101001),
    (TARGETS, "s_bfe_i32 s4, -16, 0x30002\nv_mov_b32 v4, s4", (), 0xFFFFFFFC),
    (RDNA, "s_mov_b32 m0, 2\nv_movrels_b32 v4, v5", (0, 1, 2, 3), 3),
    (
        CDNA,
        "s_set_gpr_idx_on 2, gpr_idx(SRC0)\nv_mov_b32 v4, v5\ns_set_gpr_idx_off",
        (0, 1, 2, 3),
        3,
    ),
]


def test_values(gpu, target):
    rows = [row[1:] for row in VALUES if target in row[0]]
    for code, before, want in rows:
        given = np.tile(np.array([*before, 0, 0, 0, 0][:4], np.uint32), (wave_size(target), 1))
        assert set(run_in_registers(gpu, target, code, given)[:, 0]) == {want}, code


KEPT, ZERO = -1, -2
DPP = "v_mov_b32_dpp v4, v5 "

# Targets, code, and the lane whose v5 a lane's v4 gets. v6 holds 4 * (3 * lane + 1).
MOVES = [
    (TARGETS, DPP + "quad_perm:[2,2,0,1]", lambda i: i // 4 * 4 + (2, 2, 0, 1)[i % 4]),
    (TARGETS, DPP + "row_shl:3", lambda i: i + 3 if i % 16 < 13 else KEPT),
    (TARGETS, DPP + "row_shr:2 bound_ctrl:1", lambda i: i - 2 if i % 16 > 1 else ZERO),
    (TARGETS, DPP + "row_ror:1", lambda i: i - 1 if i % 16 else i + 15),
    (TARGETS, DPP + "row_mirror row_mask:2", lambda i: 47 - i if i // 16 == 1 else KEPT),
    (TARGETS, DPP + "row_half_mirror bank_mask:1", lambda i: i ^ 7 if i % 16 < 4 else KEPT),
    (CDNA, DPP + "wave_shl:1", lambda i: i + 1 if i < 63 else KEPT),
    (CDNA, DPP + "wave_ror:1", lambda i: (i - 1) % 64),
    (CDNA, DPP + "row_bcast:15 row_mask:10", lambda i: i // 32 * 32 + 15 if i & 16 else KEPT),
    (CDNA, DPP + "row_newbcast:3", lambda i: i // 16 * 16 + 3),
    (RDNA, DPP + "row_share:9", lambda i: i // 16 * 16 + 9),
    (RDNA, DPP + "row_xmask:5", lambda i: i ^ 5),
    (RDNA, DPP + "dpp8:[7,7,0,1,2,3,4,5]", lambda i: i // 8 * 8 + (7 if i % 8 < 2 else i % 8 - 2)),
    (
        TARGETS,
        "s_mov_b32 exec_lo, -2\n" + DPP + "row_shr:1",
        lambda i: i - 1 if i > 1 and i % 16 else KEPT,
    ),
    (RDNA, "s_mov_b32 exec_lo, 2\n" + DPP + "row_shr:1 fi:1", lambda i: 0 if i == 1 else KEPT),
    (
        RDNA,
        "v_permlane16_b32 v4, v5, 3, -1",
        lambda i: i // 16 * 16 + (3, *[0] * 7, *[15] * 8)[i % 16],
    ),
    (RDNA, "v_permlanex16_b32 v4, v5, 0, 0", lambda i: 16 if i < 16 else 0),
    (["gfx950"], "v_permlane16_swap_b32 v4, v5", lambda i: i - 16 if i & 16 else KEPT),
    (["gfx950"], "v_permlane32_swap_b32 v5, v4", lambda i: i + 32 if i < 32 else KEPT),
    (TARGETS, "ds_swizzle_b32 v4, v5 offset:swizzle(REVERSE,8)", lambda i: i ^ 7),
    (TARGETS, "ds_swizzle_b32 v4, v5 offset:swizzle(BROADCAST,32,5)", lambda i: i // 32 * 32 + 5),
    (TARGETS, "ds_swizzle_b32 v4, v5 offset:0xc020", lambda i: i // 32 * 32 + (i + 1) % 32),
    (CDNA, "ds_bpermute_b32 v4, v6, v5 offset:8", lambda i: (3 * i + 3) % 64),
    (RDNA, "ds_permute_b32 v4, v6, v5", lambda i: 11 * (i - 1) % 32),
    (
        RDNA,
        "s_mov_b32 exec_lo, 3\nds_bpermute_b32 v4, v6, v5",
        lambda i: {0: 1, 1: ZERO}.get(i, KEPT),
    ),
]


def test_lane_moves(gpu, target):
    lanes = np.arange(wave_size(target), dtype=np.uint32)
    given = np.stack([lanes * 0 + 7, lanes + 100, 12 * lanes + 4, lanes], 1)
    for code, choose in (row[1:] for row in MOVES if target in row[0]):
        want = [{KEPT: 7, ZERO: 0}.get(choose(i), choose(i) + 100) for i in range(len(lanes))]
        assert run_in_registers(gpu, target, code, given)[:, 0].tolist() == want, code


@pytest.mark.parametrize("arch", CDNA)
def test_a_buffer_reads_zero_and_drops_writes_past_its_end(gpu, arch):
    gpu.select(arch)
    body = """s_mov_b64 s[4:5], s[2:3]
        s_mov_b32 s6, 12
        s_mov_b32 s7, 0x20000
        buffer_load_dwordx2 v[2:3], off, s[4:7], 0 offset:8
        buffer_store_dwordx2 v[2:3], off, s[4:7], 0
        buffer_store_dword v2, off, s[4:7], 0 offset:12"""
    (got,) = gpu.run(assemble(body, arch), np.array([1, 2, 3, 4], np.uint32), block=1)
    assert got.tolist() == [3, 0, 3, 4]


@pytest.mark.parametrize(
    "body",
    [
        # No dword of a buffer access at 2^32 - 1 is in range.
        "s_mov_b64 s[4:5], s[2:3]\ns_mov_b32 s6, 64\ns_mov_b32 s7, 0x20000\nv_mov_b32 v1, -1\n"
        "s_mov_b32 s8, 0\nbuffer_store_dwordx2 v[6:7], v1, s[4:7], s8 offen\n"
        "buffer_load_dwordx2 v[4:5], v1, s[4:7], s8 offen",
        "v_mov_b32 v1, 0xf00000\nds_write_b64 v1, v[6:7]\nds_read_b64 v[4:5], v1",
    ],
)
def test_the_addresses_of_rocblas_idle_lanes_hold_nothing(gpu, target, body):
    words = np.arange(1, 1 + 4 * wave_size(target), dtype=np.uint32).reshape(-1, 4)
    np.testing.assert_array_equal(run_in_registers(gpu, target, body, words), words * [0, 0, 1, 1])


def test_an_integer_matrix_product_does_not_negate_its_addend(gpu):
    words = np.tile(np.array([5] * 8 + [0xFFFFFFFF] * 4, np.uint32), (32, 1))
    body = "v_wmma_i32_16x16x16_iu8 v[4:11], v[12:15], v[12:15], v[4:11] neg_lo:[1,1,1]"
    assert (run_in_registers(gpu, "gfx1100", body, words)[:, :8] == 5 + 16).all()
