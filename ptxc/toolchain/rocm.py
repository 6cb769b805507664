"""What this machine has of AMD's: installations of ROCm, and GPUs."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ptxc.targets import DEFAULT, TARGETS, Target, for_processor

_TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")


def installations() -> list[Path]:
    """The folders that may hold a ROCm. `ROCM_PATH` stands in for the usual ones."""
    if named := os.environ.get("ROCM_PATH"):
        roots = [Path(named).absolute()]
    else:
        roots = [Path("/opt/rocm"), *newest_first(Path("/opt"), "rocm-*")]
    # From ROCm 7.14 on, each release lies in a folder of its own.
    return [folder for root in roots for folder in (root, *newest_first(root, "core-*"))]


def newest_first(folder: Path, pattern: str) -> list[Path]:
    def numbers(path: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", str(path))]

    return sorted(folder.glob(pattern), key=numbers, reverse=True)


def gpus(topology: Path = _TOPOLOGY) -> list[str]:
    """The processors that the kernel's driver reports, the one with most SIMD units first.

    A discrete card thus comes before a processor's built-in graphics.
    """
    found = []
    for node in sorted(topology.glob("*/properties")):
        try:
            properties = dict(re.findall(r"(\w+) (\d+)", node.read_text()))
        except OSError:  # a container may see the nodes of GPUs that it may not use
            continue
        if version := int(properties.get("gfx_target_version", 0)):
            name = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
            found.append((-int(properties.get("simd_count", 0)), name))
    return [name for _, name in sorted(found)]


def machine_target(topology: Path = _TOPOLOGY) -> Target | None:
    """The target for this machine's GPU, if it has one that ptxc compiles for."""
    return next(filter(None, map(for_processor, gpus(topology))), None)


def default_target() -> Target:
    return machine_target() or TARGETS[DEFAULT]
