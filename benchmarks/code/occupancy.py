"""How many waves of a kernel fit on a compute unit, going by its registers and its LDS."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

from ptxc.toolchain.code_object import Resources

_SIMDS = 4  # that share one LDS: a compute unit's on CDNA, a work-group processor's on RDNA


class Capacity(NamedTuple):
    waves: int  # on a SIMD
    vgprs: int  # on a SIMD, for each lane
    granule: int  # in which they are given out
    lds: int


CAPACITIES = {
    "gfx1030": Capacity(16, 1024, 16, 128 << 10),
    "gfx1100": Capacity(16, 1536, 24, 128 << 10),
    "gfx1201": Capacity(16, 1536, 24, 128 << 10),
    "gfx90a": Capacity(8, 512, 8, 64 << 10),
    "gfx942": Capacity(8, 512, 8, 64 << 10),
    "gfx950": Capacity(8, 512, 8, 160 << 10),
}


def occupancy(arch: str, used: Resources, threads: int, dynamic_lds: int) -> int:
    capacity = CAPACITIES[arch]
    granules = max(ceil(used.vgprs / capacity.granule), 1)
    waves = min(capacity.waves, capacity.vgprs // (granules * capacity.granule))
    in_block = ceil(threads / used.wave_size)
    blocks = min(waves * _SIMDS // in_block, capacity.lds // max(used.lds + dynamic_lds, 1))
    return blocks * in_block
