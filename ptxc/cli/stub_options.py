"""What `run`, `env` and `bundle` share."""

from __future__ import annotations

import os
from pathlib import Path

import click

from ptxc.cli import application_options as shared
from ptxc.cli import terminal
from ptxc.runtime.build import stub_folder
from ptxc.runtime.settings import settings
from ptxc.store import Store

no_jit = click.option("--no-jit", is_flag=True, help="Fail on a miss, instead of compiling.")
cc = click.option(
    "--cc",
    type=shared.CC,
    help="The compute capability to report. [default: the store's, else 8.9 or what the PTX needs]",
)


def stub_settings(store_path: Path | None, no_jit: bool, cc: int | None) -> dict[str, str]:
    """Builds the stub if need be."""
    if (schedule := os.environ.get("PTXC_COOPERATIVE", "")) not in ("", "auto", "always"):
        raise click.UsageError(f"PTXC_COOPERATIVE is {schedule!r}; it must be auto or always")
    store = Store(store_path)
    return settings(stub_folder(announce=terminal.say), store.path, os.environ, not no_jit, cc)
