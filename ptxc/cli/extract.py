"""`ptxc extract`: the PTX inside programs and packages, as files."""

from __future__ import annotations

from pathlib import Path

import click

from ptxc.application.extraction import extract
from ptxc.binaries import BinaryError, no_ptx
from ptxc.cli import application_options as shared
from ptxc.cli import listing, terminal


@click.command("extract")
@shared.paths
@shared.output_folder
@shared.cc
def command(paths: list[Path], folder: Path, cc: int) -> None:
    """Write the chosen PTX of each distinct module to a .ptx file, and print its path.

    The exit status is 1 if an input is damaged or no PTX is found.
    """
    contents = shared.scan_and_report(paths)
    modules = contents.modules()
    failed, written = bool(contents.errors), 0
    for result in extract(modules, cc, folder):
        if isinstance(result, BinaryError):
            failed = True
            terminal.show(result.diagnostics)
        else:
            written += 1
            listing.line(str(result))
    bare = [module for module in modules if not module.ptx]
    if bare and not written:
        terminal.show(no_ptx(module, cc) for module in bare)
    elif bare:
        terminal.warn(f"no PTX in {terminal.count(len(bare), 'module')}; `ptxc inspect` has more")
    elif not modules and not failed:
        terminal.error(shared.nothing_found(paths))
    click.get_current_context().exit(1 if failed or not written else 0)
