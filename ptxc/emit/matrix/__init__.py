"""The warp-level matrix instructions. `docs/matrix.md` explains the method."""

from ptxc.emit.matrix import portable, tiles, wmma

__all__ = ["portable", "tiles", "wmma"]
