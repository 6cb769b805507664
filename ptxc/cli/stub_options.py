"""What `run`, `env` and `bundle` share."""

from __future__ import annotations

import os
import re
from pathlib import Path

import click

from ptxc.cli import application_options as shared
from ptxc.cli import terminal
from ptxc.runtime.build import stub_folder
from ptxc.runtime.exports import LIBRARIES
from ptxc.runtime.settings import settings
from ptxc.store import Store
from ptxc.targets import MOST_SHARED


class _SharedLimit(click.ParamType[int]):
    name = "size"

    def convert(
        self, value: str | int, param: click.Parameter | None, ctx: click.Context | None
    ) -> int:
        match = re.fullmatch(r"([0-9]{1,9}) ?(k|kb|kib)?", str(value).strip().lower())
        size = int(match[1]) * (1024 if match[2] else 1) if match else 0
        if not 1024 <= size <= MOST_SHARED:
            self.fail(f"{value!r} is not a size from 1K to {MOST_SHARED >> 10}K", param, ctx)
        return size


shared_limit = click.option(
    "--shared-limit",
    type=_SharedLimit(),
    envvar="PTXC_SHARED_LIMIT",
    help="The shared memory to report for a block, such as 99K. [default: the card's]",
)
no_jit = click.option("--no-jit", is_flag=True, help="Fail on a miss, instead of compiling.")
cc = click.option(
    "--cc",
    type=shared.CC,
    help="The compute capability to report. [default: the store's, else 8.9 or what the PTX needs]",
)


def stub_settings(
    store_path: Path | None,
    no_jit: bool,
    cc: int | None,
    shared_limit: int | None,
    whole: bool = False,
) -> dict[str, str]:
    """Builds the stub if need be: `whole`, or else each library as it is first loaded."""
    if (schedule := os.environ.get("PTXC_COOPERATIVE", "")) not in ("", "auto", "always"):
        raise click.UsageError(f"PTXC_COOPERATIVE is {schedule!r}; it must be auto or always")
    store = Store(store_path)
    stub = stub_folder(announce=terminal.say, libraries=LIBRARIES if whole else ())
    changes = settings(stub, store.path, os.environ, not no_jit, cc)
    return changes | ({"PTXC_SHARED_LIMIT": str(shared_limit)} if shared_limit else {})
