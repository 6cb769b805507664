"""The environment variables that put HIP's users on simulated cards."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ptxc.simulation import build

TARGETS = ("gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942", "gfx950")


def settings(
    cards: Sequence[str], environment: Mapping[str, str], announce: Callable[[str], None]
) -> dict[str, str]:
    """What to change in `environment`. It fetches and builds what is missing."""
    front = build.OWN_HIP
    folder = build.built(front, announce)
    return {
        "PTXC_SIM_ARCH": ",".join(cards),
        "PTXC_HIP_LIBRARY": str(folder / front.library),
        "PTXC_HIPBLAS_LIBRARY": str(folder / build.HIPBLAS),
    }
