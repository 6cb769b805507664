"""`ptxc runtimes`: the releases of the CUDA runtime that are recognised when linked statically."""

from __future__ import annotations

import re
from pathlib import Path

import click

from ptxc.binaries import elf
from ptxc.binaries.region import BinaryError, Region
from ptxc.cli import listing, terminal
from ptxc.files import write_whole
from ptxc.runtime import layouts
from ptxc.runtime.static import layout_of


@click.group("runtimes")
def command() -> None:
    """List or add releases of the CUDA runtime, for programs that link it statically."""


@command.command("list")
def list_releases() -> None:
    """List the releases that are recognised in stripped files."""
    for title, path in (("built in", layouts.BUILT_IN), ("added", layouts.added_path())):
        if path.exists():
            versions = sorted({each.version for each in layouts.read(path)})
            place = "" if path == layouts.BUILT_IN else f" ({path})"
            listing.line(f"{title}: {' '.join(map(layouts.release_name, versions))}{place}")


@command.command()
@click.argument("library", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--release", metavar="X.Y", help="Its release. [default: from the file's name]")
def add(library: Path, release: str | None) -> None:
    """Learn a release from its libcudart.so, which is read and not run."""
    file = Region.of_path(library)
    soname = elf.read(file).own_name if file.peek(0, 4) == elf.MAGIC else ""
    if not (major := re.fullmatch(r"libcudart[-\w]*\.so\.(\d{1,2})\b.*", soname)):
        raise BinaryError(file.name, "this is not NVIDIA's libcudart.so")
    if int(major[1]) not in layouts.MAJORS:
        raise BinaryError(file.name, f"this is CUDA {major[1]}, and the stub serves 11 to 13")
    # The soname of every CUDA 11 ends in .11.0, so only a third number makes a release.
    named = re.search(r"\.so\.(\d+\.\d+)\.\d+$", library.resolve().name)
    if not (release := release or (named[1] if named else None)):
        raise click.UsageError(f"the file's name does not tell its release: --release {major[1]}.N")
    try:
        version = layouts.version_of(release)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--release") from None
    if version // 1000 != int(major[1]):
        raise BinaryError(file.name, f"this is CUDA {major[1]}, not {release}")

    layout, name = layout_of(file, version), layouts.release_name(version)
    if layout in layouts.known():
        terminal.say(f"ptxc: this runtime of CUDA {name} is known already")
        return
    earlier = [each for path in layouts.added_tables() for each in layouts.read(path)]
    layouts.added_path().parent.mkdir(parents=True, exist_ok=True)
    write_whole(layouts.added_path(), layouts.to_json([*earlier, layout]))
    terminal.say(f"ptxc: added CUDA {name}; if you use `ptxc env` or a bundle, make it again")
