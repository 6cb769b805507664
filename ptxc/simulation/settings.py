"""The environment variables that put HIP's users on simulated cards."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ptxc.diagnostics import ToolchainError
from ptxc.simulation import build, packages
from ptxc.toolchain.llvm_builds import find_llvm

TARGETS = ("gfx1030", "gfx1100", "gfx1201", "gfx90a", "gfx942", "gfx950")


def settings(
    cards: Sequence[str], environment: Mapping[str, str], announce: Callable[[str], None]
) -> dict[str, str]:
    """What to change in `environment`. It fetches and builds what is missing."""
    front = build.ROCR if set(cards) <= set(packages.HIP_TARGETS) else build.OWN_HIP
    if front.hip and set(str(packages.home())) & set(":;"):
        raise ToolchainError(
            f"the dynamic loader cannot use {packages.home()}, which has a `:` or `;` in it: "
            "set XDG_CACHE_HOME to another folder"
        )
    folder = build.built(front, announce)
    find_llvm()  # a first miss would download it, out of the user's sight
    changes = {
        "PTXC_SIM_ARCH": ",".join(cards),
        "PTXC_HIP_LIBRARY": str(build.hip_library(front, folder)),
        "PTXC_HIPBLAS_LIBRARY": str(folder / build.HIPBLAS),
    }
    if front.hip:
        own = [str(folder), str(front.hip.folder / "c++")]
        before = environment.get("LD_LIBRARY_PATH")
        others = [each for each in (before.split(":") if before else []) if each not in own]
        changes["LD_LIBRARY_PATH"] = ":".join(own + others)
    return changes
