"""PTX's special registers, without their percent signs."""

from __future__ import annotations

from ptxc.ir.types import B32, PRED, U32, U64, Type

# Each has the components .x, .y and .z, and a .w that is always zero.
VECTORS = (
    *("tid", "ntid", "ctaid", "nctaid"),
    *("clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"),
)

SCALARS: dict[str, Type] = {
    **dict.fromkeys(("laneid", "warpid", "nwarpid", "smid", "nsmid"), U32),
    "gridid": U64,
    "is_explicit_cluster": PRED,
    **dict.fromkeys(("cluster_ctarank", "cluster_nctarank"), U32),
    **{f"lanemask_{test}": U32 for test in ("eq", "le", "lt", "ge", "gt")},
    **dict.fromkeys(("clock", "clock_hi", "globaltimer_lo", "globaltimer_hi"), U32),
    **dict.fromkeys(("clock64", "globaltimer"), U64),
    **{f"pm{index}": U32 for index in range(8)},
    **{f"pm{index}_64": U64 for index in range(8)},
    **{f"envreg{index}": B32 for index in range(32)},
    **{f"reserved_smem_offset_{part}": B32 for part in ("begin", "end", "cap", "0", "1")},
    **dict.fromkeys(("total_smem_size", "aggr_smem_size", "dynamic_smem_size"), U32),
    "current_graph_exec": U64,
}

# The reason for each is a key of the instruction table's refusals.
REFUSED = {
    **dict.fromkeys(("perctamemoryoffset", "perctamemorysize"), "block_memory"),
    "locality_domain_id": "unverified",
}
