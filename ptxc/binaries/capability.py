"""Choose a compute capability from what a program ships, as runtime_stub/store/capability.c."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from statistics import median_high

from ptxc.binaries.modules import Image, Module


def needed_cc(images: Iterable[Image], usual: int) -> int:
    """The one that half of the modules need, if that is above the usual and picks the same PTX."""
    links = [[module for module in image.modules if module.ptx] for image in images]
    with_ptx = [oldest(modules) for modules in links if modules]
    # Code for one architecture alone is an optional fast path, unless there is no other.
    general = [module for module in with_ptx if any(ptx.suffix != "a" for ptx in module.ptx)]
    lowest = [min(ptx.target for ptx in module.ptx) for module in general or with_ptx]
    needed = max(usual, median_high(lowest or [usual]))
    return (
        needed
        if all(each.choose(needed) == each.choose(usual) for each in chain(*links))
        else usual
    )


def oldest(modules: Iterable[Module]) -> Module:
    """It stands for its link, which may hold NVIDIA's device runtime as PTX for the newest card."""
    return min(modules, key=lambda module: min(ptx.target for ptx in module.ptx))


def has_cubin_for(cc: int, cubins: Iterable[int]) -> bool:
    """A cubin runs on the later minor versions too."""
    return any(target // 10 == cc // 10 and target <= cc for target in cubins)


def cc_without_cubin(cubins: list[int], ptx_target: int) -> int | None:
    """No card has 8.5, so no cubin is made for it. From 9.0 programs use what AMD's cards lack."""
    choices = (max(85, ptx_target), 75, 90, 100, 110, 120, 130)
    return next((cc for cc in choices if cc >= ptx_target and not has_cubin_for(cc, cubins)), None)
