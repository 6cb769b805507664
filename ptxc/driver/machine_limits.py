"""How many workers this machine, or the container on it, has room for."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

_WORKER_BYTES = 1 << 30


def default_jobs(root: Path = Path("/")) -> int:
    """The cores that this process may use, within its control groups' CPU and memory limits."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [len(os.sched_getaffinity(0)), memory // _WORKER_BYTES]
    for group in _groups(root):
        # The first name of each pair is that of cgroup v2, the second that of v1.
        quota = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
        for size in _numbers(group, "memory.max", "memory.limit_in_bytes"):
            limits.append(size // _WORKER_BYTES)
    return max(1, min(limits))


def _groups(root: Path) -> Iterator[Path]:
    """The process's control groups and those above them, whose limits hold too."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or {"cpu", "memory"} & set(controllers.split(",")):
            group = Path(path.lstrip("/"))
            for each in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / each


def _numbers(group: Path, *names: str) -> list[int]:
    """The positive numbers in these files. "max" and -1 say that there is no limit."""
    words = (word for name in names for word in _read(group / name).split())
    return [int(word) for word in words if word.isdigit() and int(word)]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
