"""The modifiers and operands that may leave the LLVM IR as it is, each with the reason.

Everything else must change it. A rule is a pattern for the start of a spelling, and the words
that may replace one another there; `-` stands for the absence of a modifier.
"""

import re

CACHES = (
    "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
    "L2::evict_normal L2::evict_unchanged L2::evict_first L2::evict_last L2::cache_hint "
    "L2::64B L2::128B L2::256B"
)
INTERCHANGEABLE = {
    "it steers NVIDIA's caches, and no result depends on it": [
        ("", f"- {CACHES}"),
        ("ld", f"- ca cs lu {CACHES}"),
        (r"ld\.global\.nc", f"- ca cg cs {CACHES}"),
        ("st", f"- wb cs {CACHES}"),
        (r"cp\.async", "ca cg"),
    ],
    "both write through to the second cache": [("st", "cg wt")],
    "it spells out the default": [
        ("", "- weak"),
        ("", "shared shared::cta"),
        ("", "param param::entry param::func"),
        ("bar", "- cta"),
        ("atom|red|cp.reduce", "- relaxed"),
        ("atom|red", "- gpu"),
        ("fence", "- acq_rel"),
        ("tex", "- base"),
        ("mbarrier", "- layout::v0"),
        ("cp", "- tile cta_group::1"),
        (r"cvt.*\.b?f16\.b?f16$", "- rn"),
    ],
    "a cluster is one block": [
        ("", "shared shared::cta shared::cluster"),
        ("", "cta cluster"),
        ("mapa|getctarank", "- shared::cluster"),
        (r"st\.async", "- weak cluster"),
        ("cp|clusterlaunchcontrol", "- multicast::cluster multicast::cluster::all"),
        ("fence", "sync_restrict::shared::cta sync_restrict::shared::cluster::read"),
    ],
    "only one block sees shared memory": [(r".*\.shared", "- cta cluster gpu sys")],
    "kernel parameters and constants share an address space": [
        ("cvta", "const param param::entry"),
    ],
    "it promises that a warp agrees, which the lowering does not rely on": [
        ("bra|brx|call|ret", "- uni"),
        ("barrier|wmma|wgmma", "- aligned"),
    ],
    "the lowering always orders memory at least as strongly": [
        ("mbarrier", "relaxed acquire release"),
        (r"barrier\.cluster", "- relaxed acquire release"),
    ],
    "a copy is complete before anything can wait for it": [
        ("cp", "commit_group wait_all"),
        (r"cp\.async\.bulk\.wait_group", "- read sync_restrict::proxy::async"),
    ],
    "every proxy is the generic one": [
        (r"(fence|membar)\.proxy", "- alias async global shared::cta shared::cluster"),
    ],
    "NVIDIA's hardware ignores it too": [(r"rcp\.r.*f64", "- ftz")],
    "the conversion is exact": [(r"cvt.*\.f(32|64)\.bf16$", "- rn rz rm rp")],
    "a conversion from float to integer always saturates": [(r"cvt\.r.i.*\.[us]\d+\.f", "- sat")],
    "a fragment is opaque, and its load has applied the layout": [(r"wmma\.mma", "row col")],
    "the lowering takes the indices in either order": [("mma", "sp sp::ordered_metadata")],
    "both shapes have the same accumulator": [(r"wmma\.(load\.c|store)", "m8n8k32 m8n8k128")],
}

# Instructions that become no code at all.
NO_EFFECT = re.compile(
    r"prefetch|applypriority|discard|createpolicy|cp\.async\.bulk\.prefetch"  # cache hints
    r"|pmevent|setmaxnreg"  # NVIDIA's profiler and register file
    r"|griddepcontrol"  # a kernel starts only after the one before it has finished
    r"|mbarrier\.inval"
    r"|wgmma\.(fence|commit_group|wait_group)"  # a product is complete where it is issued
)
# Operands that need not be read: the start of a spelling, and the operand's name in the table.
UNREAD = {
    "it steers NVIDIA's caches": [("", "policy")],
    "a cluster is one block": [("cp", "blocks"), ("mapa", "rank"), ("getctarank", "a")],
    "the fence covers all memory": [("fence", "map")],
    "a wait may be as short as it likes": [("mbarrier", "time"), ("nanosleep", "t")],
    "bytes out of bounds share a 16-byte chunk with valid ones": [("cp", "left"), ("cp", "right")],
    "the lanes named are together already": [("shfl|bar.warp", "mask")],
    "the arrival cancels a rise of the pending count": [(r"cp\.async\.mbarrier(?!.*noinc)", "a")],
    "an f16 fragment holds its values twice": [(r"wmma\.mma.*k16\.f..\.f..$", "a|b")],
    "linear memory has one level": [(r"tex\.level\.1d.*s32$", "lod")],
    "CUDA's textures do not compare depths": [("tex|tld4", "depth")],
    "a handle in a register is an object, never a reference": [("istypep", "a")],
}


def may_be_unread(spelling, name):
    return any(
        re.match(pattern, spelling) and re.fullmatch(operand, name)
        for rules in UNREAD.values()
        for pattern, operand in rules
    )


def may_be_alike(spelling, first, second):
    return bool(NO_EFFECT.match(spelling)) or any(
        re.match(pattern, spelling) and {first or "-", second or "-"} <= set(words.split())
        for rules in INTERCHANGEABLE.values()
        for pattern, words in rules
    )
