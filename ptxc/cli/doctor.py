"""`ptxc doctor`: show the tools that ptxc found, try them, and try the card."""

from __future__ import annotations

import os
import platform
from collections.abc import Callable
from pathlib import Path

import click

import ptxc
from ptxc.application import backends
from ptxc.cli import doctor_card, options, simulator_options, stub_options, terminal
from ptxc.conformance import card, trial
from ptxc.diagnostics import StoreError, ToolchainError
from ptxc.driver.cache import Cache
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job
from ptxc.driver.machine_limits import default_jobs
from ptxc.driver.sources import outline_of
from ptxc.targets import DEFAULT, TARGETS, Target
from ptxc.toolchain import libraries, llvm_builds, rocm
from ptxc.toolchain.linker import find_linker

_Show = Callable[[str, str], None]
# The kernel's driver for AMD's GPUs, and what stands for it under WSL.
_DRIVERS = ("/dev/kfd", "/dev/dxg")


@click.command("doctor")
@click.option("--arch", type=options.ARCH, help="The target to find tools for.")
@click.option("--card", "tests_card", is_flag=True, help="Run recorded cases on the card.")
@click.option(
    "--case",
    "texts",
    metavar="TEXT",
    multiple=True,
    help="With --card, only the cases with this in their group or name.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where --card writes its report. [default: ptxc-report.txt]",
)
@simulator_options.simulate
@options.toolchain
def command(
    arch: Target | None,
    tests_card: bool,
    texts: tuple[str, ...],
    report: Path | None,
    cards: simulator_options.Cards,
    linker: str | None,
    device_libs: str | None,
) -> None:
    """Show the tools in use, and whether programs can run here.

    It downloads LLVM and the device libraries if they are missing, compiles a trial kernel, and
    runs it if there is a card. The exit status is 1 if compiling does not work, or, with --card
    or --simulate, if running does not.
    """
    if (texts or report) and not tests_card:
        raise click.UsageError("--case and --report need --card")
    report = report or Path("ptxc-report.txt")
    wanted = doctor_card.chosen(texts) if tests_card else []
    if tests_card and not os.access(report if report.exists() else report.parent, os.W_OK):
        raise click.UsageError(f"cannot write {report}; --report names another file")
    simulator_options.use(cards)
    machine = [_row(*each) for each in doctor_card.machine()]
    shown: list[str] = []

    def show(name: str, text: str) -> None:
        shown.append(_row(name, text))
        click.echo(shown[-1])

    target = arch or (TARGETS[cards[0]] if cards else rocm.default_target())
    compiles = _check_tools(show, target, linker, device_libs)
    found = _check_running(show, linker, device_libs)
    runs, details = found is not None, ""
    if found and tests_card:
        runs, summary, details = doctor_card.run(wanted, found.target)
        show("cases", summary)
    if tests_card:
        doctor_card.write_report(report, "\n".join([*machine, *shown, details]).rstrip() + "\n")
        show("report", str(report))
    click.get_current_context().exit(0 if compiles and (runs or not (tests_card or cards)) else 1)


def _row(name: str, text: str) -> str:
    return f"{name:<18}{text}".replace("\n  ", "\n").replace("\n", "\n" + " " * 18)


def _check_running(show: _Show, linker: str | None, device_libs: str | None) -> card.Card | None:
    try:
        if not os.environ.get("PTXC_HIP_LIBRARY") and not any(map(os.path.exists, _DRIVERS)):
            raise card.CannotRun(
                "there is no /dev/kfd, so no AMD GPU with its driver\n"
                "help: a container needs `--device /dev/kfd --device /dev/dri`\n"
                f"help: `ptxc run --simulate {DEFAULT} -- PROGRAM` needs no card"
            )
        tools = {"PTXC_LINKER": linker, "PTXC_DEVICE_LIBS": device_libs}
        os.environ.update({name: path for name, path in tools.items() if path})
        os.environ.update(stub_options.stub_settings(None, False, None, None))
        found = card.first_card()
    except (card.CannotRun, ToolchainError, StoreError, OSError) as error:
        show("programs", f"cannot run here: {error}")
        return None
    show("HIP", found.hip)
    show("PCIe atomics", "yes" if found.has_atomics else "no, so a kernel's malloc gives null")
    show("programs", f"can run here, on {found.name} ({found.target})")
    return found


def _check_tools(show: _Show, target: Target, linker: str | None, device_libs: str | None) -> bool:
    checks: dict[str, Callable[[], str]] = {
        "ptxc": lambda: f"{ptxc.__version__}, Python {platform.python_version()}",
        "AMD GPUs": lambda: ", ".join(rocm.gpus()) or "none found; compiling needs none",
        "target": lambda: f"{target}, code object version {target.code_object_version}",
        "ROCm": _rocm,
        "ROCm's libraries": _rocm_libraries,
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
        show(name, found)
    return healthy


def _rocm() -> str:
    found = [str(root) for root in rocm.installations() if root.is_dir()]
    return ", ".join(found) or "none found; compiling needs none"


def _rocm_libraries() -> str:
    return "\n".join(
        f"{each.backend.title}, for {', '.join(each.stems)}: "
        f"{each.path or f'not found; install {each.backend.package}'}"
        for each in backends.every()
    )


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
        module = compiler.compile(Job(outline_of(trial.PTX, "<trial>"), target))
    if module.diagnostics:
        raise ToolchainError(module.diagnostics[0].message)
    return "compiled and linked"
