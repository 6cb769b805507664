"""`ptxc trace`: run a program, log its CUDA calls, and capture launches for `ptxc replay`."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from ptxc.cli import application_options as shared
from ptxc.cli import simulator_options, stub_options, terminal
from ptxc.cli.run import cannot_run, program_environment
from ptxc.driver.selection import spellings
from ptxc.store import Store
from ptxc.toolchain import rocm
from ptxc.trace.dump import INDEX, Missed, Writer
from ptxc.trace.recorder import Recorder
from ptxc.trace.tracer import preloading, tracer_path


def _size(ctx: click.Context, param: click.Parameter, text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:([KMGT])I?)?B?", text.strip().upper())
    size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if not size:
        raise click.BadParameter(f"{text!r} is not a size; write one such as 500M or 2G")
    return size


@click.command("trace", context_settings={"allow_interspersed_args": False})
@shared.output_folder
@click.option(
    "--capture",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    help="Save the launches of matching kernels, with their memory; '*' is all.",
)
@click.option(
    "--capture-limit",
    "limit",
    metavar="SIZE",
    default="1G",
    show_default=True,
    callback=_size,
    help="The most memory that one launch may reach, and the most that all may take on disk.",
)
@click.option(
    "--skip",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Pass over the first N matching launches.",
)
@click.option(
    "--driver",
    type=click.Choice(["stub", "nvidia"], case_sensitive=False),
    help="What the program runs on. [default: NVIDIA's driver where it is installed]",
)
@shared.store
@stub_options.cc
@stub_options.shared_limit
@simulator_options.simulate
@click.argument("words", metavar="-- PROGRAM [ARGS]...", nargs=-1, required=True)
def command(
    folder: Path,
    patterns: tuple[str, ...],
    limit: int,
    skip: int,
    driver: str | None,
    store_path: Path | None,
    cc: int | None,
    shared_limit: int | None,
    cards: simulator_options.Cards,
    words: tuple[str, ...],
) -> None:
    """Run a CUDA program, log its calls and save its PTX."""
    if not words[0]:
        raise click.UsageError("the program's name is empty")
    if skip and not patterns:
        raise click.UsageError("--skip needs --capture")
    if cards and driver == "nvidia":
        raise click.UsageError("--simulate runs on the stub, not on NVIDIA's driver")
    if folder.exists() and any(folder.iterdir()):
        terminal.error(f"{folder} is not empty: name a new folder, or remove that one")
        sys.exit(1)
    simulator_options.use(cards)
    on_stub = driver == "stub" if driver else not _has_nvidia_driver()
    changes = stub_options.stub_settings(store_path, False, cc, shared_limit) if on_stub else {}
    changes |= preloading(tracer_path(terminal.say), os.environ | changes)
    chosen_cc = cc or shared.CC.convert(
        os.environ.get("PTXC_CC") or Store(store_path).cc, None, None
    )
    recorder = Recorder(Writer(folder, limit), patterns, skip, chosen_cc)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with recorder.serving() as directions:
        try:
            status = _run(words, program_environment(changes | directions))
        except OSError as error:
            (folder / INDEX).unlink()
            if is_new:
                folder.rmdir()
            cannot_run(words[0], error)
    _report(recorder, patterns, on_stub)
    sys.exit(status or bool(recorder.problems))


def _has_nvidia_driver() -> bool:
    """Under `ptxc run` this finds the stub, and rightly leaves the settings as they are."""
    if os.environ.get("PTXC_HIP_LIBRARY") or (rocm.gpus() and not os.path.exists("/dev/nvidiactl")):
        return False
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _run(words: Sequence[str], environment: Mapping[str, str]) -> int:
    """The terminal's signals reach the program by themselves; the dump is finished after them."""
    pending: list[int] = []
    program: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _: object = None) -> None:
        if program is None:
            pending.append(number)
        elif number in (signal.SIGTERM, signal.SIGHUP):
            program.send_signal(number)

    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup, which the program inherits
            signal.signal(number, pass_on)
    program = subprocess.Popen(words, env=environment, close_fds=False)
    for early in pending:
        program.send_signal(early)
    status = program.wait()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if status < 0:
        terminal.say(f"ptxc: the program was ended by a signal: {signal.strsignal(-status)}")
    return status if status >= 0 else 128 - status


def warn_of_missed(missed: Sequence[Missed]) -> None:
    for reason in dict.fromkeys(each.reason for each in missed):
        first, *others = found = [each for each in missed if each.reason == reason]
        count = sum(each.launches for each in found)
        names = (spellings(first.kernel)[-1] or "an unknown kernel") + (
            f" and {terminal.count(len(others), 'other kernel')}" if others else ""
        )
        terminal.warn(printable(f"{launches(count)} of {names} not captured: {reason}"))


def launches(count: int) -> str:
    return f"{count:,} launch{'' if count == 1 else 'es'}"


def printable(text: str) -> str:
    """Names from a program or a dump must not drive the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text)


def _report(recorder: Recorder, patterns: Sequence[str], on_stub: bool) -> None:
    writer = recorder.writer
    logs = len(list(writer.folder.glob("calls.*.log")))
    for reason, count in recorder.without_ptx.items():
        terminal.warn(printable(f"no PTX was saved of {terminal.count(count, 'module')}: {reason}"))
    warn_of_missed(recorder.missed)
    if not logs:
        terminal.warn("the program made no CUDA call that could be traced")
    elif patterns and not recorder.matched and not recorder.missed:
        terminal.warn(
            f"no launch matched {', '.join(patterns)}; the log names each launch's kernel"
        )
    for problem in recorder.problems[:1]:
        terminal.error(f"the trace is incomplete: {terminal.describe(problem)}")
    saved = [terminal.count(logs, "log"), terminal.count(len(writer.modules), "PTX file")]
    saved += [launches(writer.launches)] if patterns else []
    over = "the stub" if on_stub else "the installed libcuda"
    terminal.say(f"ptxc: traced over {over}; {writer.folder} has {', '.join(saved)}")
