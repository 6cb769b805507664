"""`ptxc bundle`: write a folder that runs precompiled programs without ptxc."""

from __future__ import annotations

from pathlib import Path

import click

from ptxc.cli import application_options as shared
from ptxc.cli import stub_options, terminal
from ptxc.runtime.build import stub_folder
from ptxc.runtime.bundle import LAUNCHER, check_destination, write_bundle
from ptxc.store import Store, StoreError, upkeep


@click.command("bundle")
@shared.output_folder
@shared.store
@stub_options.cc
def command(folder: Path, store_path: Path | None, cc: int | None) -> None:
    """Write a movable folder of stub, store and launcher, which needs no Python or compiler."""
    store = Store(store_path)
    if not store.entries():
        raise StoreError(f"the store {store.path} is empty: run `ptxc precompile` first")
    check_destination(folder)
    if outdated := sum(each.is_outdated for each in upkeep.survey(store, check_objects=False)):
        terminal.warn(
            f"an older ptxc compiled {outdated:,} of the store's entries, and a bundle cannot "
            "rebuild them: run `ptxc precompile` first"
        )
    write_bundle(folder, stub_folder(portable=True, announce=terminal.say), store, cc)
    terminal.say(f"ptxc: wrote {folder}; start a program with `{folder / LAUNCHER} PROGRAM`")
