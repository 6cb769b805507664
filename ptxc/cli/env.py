"""`ptxc env`: print the settings of `ptxc run`."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

import click

from ptxc.cli import application_options as shared
from ptxc.cli import simulator_options, stub_options


@click.command("env")
@shared.store
@stub_options.no_jit
@stub_options.cc
@stub_options.shared_limit
@simulator_options.simulate
@simulator_options.check_races
@click.option("--service", is_flag=True, help="Write a systemd EnvironmentFile, not a script.")
def command(
    store_path: Path | None,
    no_jit: bool,
    cc: int | None,
    shared_limit: int | None,
    cards: simulator_options.Cards,
    check_races: bool,
    service: bool,
) -> None:
    """Print the settings of `ptxc run`, for `eval "$(ptxc env)"` or a service."""
    changes = simulator_options.use(cards, check_races)
    changes |= stub_options.stub_settings(store_path, no_jit, cc, shared_limit, whole=True)
    for name, value in changes.items():
        escaped = re.sub(r'["\\`$]', r"\\\g<0>", value)
        line = f'{name}="{escaped}"' if service else f"export {name}={shlex.quote(value)}"
        click.echo(os.fsencode(line))
