"""CPU time, by stage."""

from __future__ import annotations

import resource
from collections.abc import Iterator
from contextlib import contextmanager

# "split" is the parent's cutting of a module, "parse" a worker's reading of a unit, and "rewrite"
# the toolchain's own work on the text of LLVM IR.
OWN_STAGES = ("split", "parse", "passes", "emit", "rewrite")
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
        """The time of a stage inside this one counts for that alone."""
        start = cpu_time() - sum(self.values())
        try:
            yield
        finally:
            self.add({name: cpu_time() - sum(self.values()) - start})
