"""`ptxc doctor`: show the tools that ptxc found, and try them."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable
from pathlib import Path

import click

import ptxc
from ptxc.cli import options, terminal
from ptxc.diagnostics import ToolchainError
from ptxc.driver.cache import Cache
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job
from ptxc.driver.machine_limits import default_jobs
from ptxc.driver.sources import outline_of
from ptxc.targets import Target
from ptxc.toolchain import libraries, llvm_builds, rocm
from ptxc.toolchain.linker import find_linker

_TRIAL = """.version 7.0
.target sm_80
.address_size 64
.visible .entry trial() { ret; }
"""


@click.command("doctor")
@click.option("--arch", type=options.ARCH, help="The target to find tools for.")
@options.toolchain
def command(arch: Target | None, linker: str | None, device_libs: str | None) -> None:
    """Show the GPU, LLVM, linker, device libraries and cache in use.

    It downloads LLVM and the device libraries if they are missing, and compiles a trial kernel.
    The exit status is 1 if something that ptxc needs does not work.
    """
    target = arch or rocm.default_target()
    checks: dict[str, Callable[[], str]] = {
        "ptxc": lambda: f"{ptxc.__version__}, Python {platform.python_version()}",
        "AMD GPUs": lambda: ", ".join(rocm.gpus()) or "none found; compiling needs none",
        "target": lambda: f"{target}, code object version {target.code_object_version}",
        "ROCm": _rocm,
        "LLVM": _llvm,
        "linker": lambda: _linker(target, linker),
        "device libraries": lambda: _libraries(target, device_libs),
        "cache": _cache,
        "workers": lambda: str(default_jobs()),
        "trial kernel": lambda: _trial(target, linker, device_libs),
    }
    healthy = True
    for name, check in checks.items():
        try:
            found = check()
        except (ToolchainError, ImportError, OSError) as error:
            found, healthy = f"FAILED: {error}", False
        click.echo(f"{name:<18}{found}".replace("\n  ", "\n").replace("\n", "\n" + " " * 18))
    click.get_current_context().exit(0 if healthy else 1)


def _rocm() -> str:
    found = [str(root) for root in rocm.installations() if root.is_dir()]
    return ", ".join(found) or "none found; compiling needs none"


def _llvm() -> str:
    llvm = llvm_builds.find_llvm(retry=True)
    if llvm.library:
        return f"{llvm_builds.VERSION}, from conda-forge: {llvm.library}"

    import llvmlite
    import llvmlite.binding

    version = ".".join(map(str, llvmlite.binding.llvm_version_info))
    why = llvm.passed_over and f"passed over LLVM {llvm_builds.VERSION}: {llvm.passed_over}"
    return f"{version}, from llvmlite {llvmlite.__version__}\n{why or 'as PTXC_LLVM asks'}"


def _linker(target: Target, named: str | None) -> str:
    linker = find_linker(target, named)
    return f"{' '.join(linker.command)} ({linker.version})"


def _libraries(target: Target, named: str | None) -> str:
    found = libraries.find_libraries(target, named)
    lines = [f"{found.fetch()} (ocml, ockl; {'downloaded' if found.pinned else 'installed'})"]
    for folder in libraries.installed_folders():
        if problem := libraries.misfit(folder, target):
            lines.append(f"passed over {folder}: {problem}")
    return "\n".join(lines)


def _cache() -> str:
    cache = Cache(terminal.warn)
    existing = next(filter(os.path.exists, (cache.folder, *cache.folder.parents)), Path("/"))
    note = "" if existing.is_dir() and os.access(existing, os.W_OK) else "; it cannot be written"
    return f"{cache.folder} ({cache.usage().size >> 20} of {cache.limit >> 20} MiB{note})"


def _trial(target: Target, linker: str | None, device_libs: str | None) -> str:
    with Compiler(1, cache=False, linker=linker, device_libs=device_libs) as compiler:
        module = compiler.compile(Job(outline_of(_TRIAL, "<trial>"), target))
    if module.diagnostics:
        raise ToolchainError(module.diagnostics[0].message)
    return "compiled and linked"
