"""CPU time, by stage."""

from __future__ import annotations

import resource
from collections.abc import Iterator
from contextlib import contextmanager

# "parse" is a worker's reading of a unit; "split" is the parent's cutting of a module.
OWN_STAGES = ("split", "parse", "passes", "emit")
TOOL_STAGES = ("llvm-parse", "device-libraries", "optimize", "codegen", "link")


def cpu_time() -> float:
    """Of this process, and of those that it has started and waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class StageTimes(dict[str, float]):
    def add(self, seconds: dict[str, float]) -> None:
        for stage, spent in seconds.items():
            self[stage] = self.get(stage, 0.0) + spent

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = cpu_time()
        try:
            yield
        finally:
            self.add({name: cpu_time() - start})
