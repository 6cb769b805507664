"""The JSON of `--report`. Later releases may add fields, and keep these."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ptxc.diagnostics import Diagnostic, demangle
from ptxc.driver.job import SMALL_BLOCK_SUFFIX, CompiledModule, Kernel
from ptxc.driver.timing import OWN_STAGES, TOOL_STAGES
from ptxc.toolchain.code_object import Resources

FORMAT_VERSION = 1


def kernel_entries(module: CompiledModule) -> list[dict[str, Any]]:
    return [_kernel(kernel, module.job.outline.path) for kernel in module.kernels]


def input_entry(
    path: str, output: str | None, errors: Iterable[Diagnostic], units: int = 0, cached: int = 0
) -> dict[str, Any]:
    return {
        "path": path,
        "output": output,
        "errors": [error_entry(error) for error in errors],
        "units": units,
        "cached_units": cached,
    }


def error_entry(error: Diagnostic) -> dict[str, Any]:
    names = ("path", "line", "column", "message", "help")
    return {name: getattr(error, name) for name in names}


def stage_entries(seconds: dict[str, float], total: float) -> dict[str, float]:
    """Every stage, and as "other" the rest of `total`: start-up, the cache, files and pipes."""
    stages = {stage: seconds.get(stage, 0.0) for stage in (*OWN_STAGES, *TOOL_STAGES)}
    stages["other"] = max(0.0, total - sum(stages.values()))
    return {stage: round(spent, 4) for stage, spent in stages.items()}


def _kernel(kernel: Kernel, path: str) -> dict[str, Any]:
    variant = kernel.small_block
    return {
        "name": kernel.name,
        "demangled": demangle(kernel.name),
        "input": path,
        "status": kernel.status,
        "reason": kernel.reason or None,
        "errors": [error_entry(error) for error in kernel.errors],
        **_resources(kernel.resources),
        "cooperative": kernel.cooperative or None,
        "cooperative_in_odd_blocks": kernel.fallback or None,
        "small_block_variant": variant
        and {"name": kernel.name + SMALL_BLOCK_SUFFIX, **_resources(variant)},
    }


def _resources(resources: Resources | None) -> dict[str, Any]:
    return resources._asdict() if resources else dict.fromkeys(Resources._fields)
