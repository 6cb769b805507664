"""`ptxc replay`: run captured launches through HIP, and compare them with what was recorded."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from ptxc.cli import options, simulator_options, terminal
from ptxc.cli.trace import launches, printable, warn_of_missed
from ptxc.diagnostics import demangle
from ptxc.driver.compiler import Compiler
from ptxc.driver.selection import matches
from ptxc.targets import DEFAULT
from ptxc.trace.comparison import TYPES, Difference, Tolerance
from ptxc.trace.dump import Dump, DumpError, Launch
from ptxc.trace.hip import Device
from ptxc.trace.replay import Replayer, Verdict

_BUFFERS_SHOWN = 8


def _finite(ctx: click.Context, param: click.Parameter, value: float) -> float:
    if not math.isfinite(value) or value < 0:
        raise click.BadParameter("it must be a finite number, and not negative")
    return value


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """In `--simulate DUMP` the dump is not the card's name."""
        if "--simulate" in args[:-1]:
            at = args.index("--simulate") + 1
            if not args[at].lower().startswith("gfx") and os.path.exists(args[at]):
                args.insert(at, DEFAULT)
        return super().parse_args(ctx, args)


@click.command("replay", cls=_Command)
@click.argument("folder", metavar="DUMP", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--tolerance",
    "--rtol",
    "relative",
    default=0.0,
    metavar="X",
    callback=_finite,
    help="Let floats differ by this part of the recorded value. [default: bit for bit]",
)
@click.option(
    "--atol",
    "absolute",
    default=0.0,
    metavar="X",
    callback=_finite,
    help="Let floats differ by this much more.",
)
@click.option(
    "--type",
    type=click.Choice(TYPES, case_sensitive=False),
    help="The elements' type. [default: what the kernel stores]",
)
@click.option("--kernel", "patterns", metavar="PATTERN", multiple=True, help="Only these kernels.")
@click.option(
    "--launch", "numbers", type=int, metavar="N", multiple=True, help="Only these launches."
)
@click.option("--keep-going", is_flag=True, help="Go on after a launch that differs.")
@click.option(
    "-O",
    "opt_level",
    type=click.IntRange(0, 3),
    default=2,
    show_default=True,
    help="As for compile.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 10**6),
    default=600,
    show_default=True,
    metavar="SECONDS",
    help="For each launch.",
)
@simulator_options.simulate
@simulator_options.check_races
@options.no_cache
@options.toolchain
def command(
    folder: Path,
    relative: float,
    absolute: float,
    type: str | None,
    patterns: tuple[str, ...],
    numbers: tuple[int, ...],
    keep_going: bool,
    opt_level: int,
    timeout: int,
    cards: simulator_options.Cards,
    check_races: bool,
    no_cache: bool,
    linker: str | None,
    device_libs: str | None,
) -> None:
    """Find the first captured launch that goes wrong on this GPU."""
    compiler = Compiler(
        cache=not no_cache, linker=linker, device_libs=device_libs, warn=terminal.warn
    )
    try:
        dump = Dump(folder)
        warn_of_missed(dump.missed)
        chosen = _choose(dump, patterns, numbers)
        simulator_options.use(cards, check_races)
        with compiler, Device(timeout) as device:
            replayer = Replayer(
                dump, device, compiler, opt_level, Tolerance(relative, absolute), type
            )
            agreeing = wrong = 0
            for launch in map(dump.launch, chosen):
                verdict = replayer.replay(launch)
                if verdict.agrees:
                    agreeing += 1
                    continue
                wrong += 1
                print(
                    *map(printable, _describe(launch, verdict, replayer.target.name)),
                    sep="\n",
                    flush=True,
                )
                terminal.show(verdict.refusal)
                if not keep_going:
                    break
    except DumpError as error:
        terminal.error(printable(str(error)))
        sys.exit(1)
    counts = [f"{agreeing:,} agreed", *([f"{wrong:,} did not"] if wrong else [])]
    if left := len(chosen) - agreeing - wrong:
        counts.append(f"{left:,} not run (--keep-going runs them)")
    print(f"{launches(len(chosen))} on {replayer.target.name}: {', '.join(counts)}")
    sys.exit(bool(wrong))


def _choose(dump: Dump, patterns: tuple[str, ...], numbers: tuple[int, ...]) -> list[int]:
    kernels = dict(dump.kernels())
    if not kernels:
        raise DumpError(f"{dump.folder} has no captured launch: trace with --capture PATTERN")
    if absent := [number for number in numbers if number not in kernels]:
        raise DumpError(f"{dump.folder} has no launch {absent[0]}")
    chosen = [
        number
        for number, kernel in kernels.items()
        if (not numbers or number in numbers)
        and any(matches(kernel, each) for each in patterns or "*")
    ]
    if not chosen:
        raise DumpError(f"no captured launch matches {', '.join(patterns)}")
    return chosen


def _describe(launch: Launch, verdict: Verdict, target: str) -> Iterator[str]:
    outcome = (
        "differs" if verdict.differences else "does not compile" if verdict.refusal else "fails"
    )
    grid, block = (",".join(map(str, each)) for each in (launch.grid, launch.block))
    yield f"launch {launch.number} {outcome}: {demangle(launch.kernel)}"
    files = ", ".join(f"modules/{each}" for each in launch.ptx)
    yield f"  <<<({grid}), ({block}), {launch.shared}>>> from {files}"
    if verdict.failure:
        yield f"  {verdict.failure}"
    for each in verdict.differences[:_BUFFERS_SHOWN]:
        yield from _table(each, f"recorded ({launch.device})", f"replayed ({target})")
    if others := len(verdict.differences[_BUFFERS_SHOWN:]):
        yield f"  and {terminal.count(others, 'other buffer')}"


def _table(difference: Difference, recorded: str, replayed: str) -> Iterator[str]:
    count = f"{difference.differing:,} of {difference.elements:,} {difference.type} elements"
    yield f"  {difference.buffer}: {count} differ{'s' if difference.differing == 1 else ''}"
    rows = [("element", "before", recorded, replayed), *difference.rows]
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        yield f"    {'  '.join(cells)}".rstrip()
    if difference.largest:
        yield "    the largest difference is {:.3g}, and the largest relative one {:.3g}".format(
            *difference.largest
        )
