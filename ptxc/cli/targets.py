"""`ptxc targets`: list the GPUs that ptxc compiles for."""

from __future__ import annotations

import click

from ptxc.targets import TARGETS


@click.command("targets")
def command() -> None:
    """List the targets that --arch takes, with their cards."""
    row = "{:<17}{:<8}{:<6}{:<9}{:<15}{}".format
    click.echo(row("target", "family", "wave", "LDS", "features", "cards"))
    for target in TARGETS.values():
        lds, features = f"{target.lds_size >> 10} KiB", " ".join(target.settings) or "-"
        click.echo(row(target.name, target.family, target.wave_size, lds, features, target.cards))
    click.echo("\nSet a feature with a suffix, as in gfx942:sramecc+:xnack-.")
    click.echo("Code for a generic target needs ROCm 7 to load, or `ptxc run` on ROCm 6.")
