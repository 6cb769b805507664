"""`ptxc targets`: list the GPUs that ptxc compiles for."""

from __future__ import annotations

import click

from ptxc.simulation import settings
from ptxc.targets import TARGETS


@click.command("targets")
def command() -> None:
    """List the targets that --arch takes, with their cards."""
    row = "{:<17}{:<8}{:<6}{:<9}{:<15}{:<11}{}".format
    click.echo(row("target", "family", "wave", "LDS", "features", "simulated", "cards"))
    for target in TARGETS.values():
        lds, features = f"{target.lds_size >> 10} KiB", " ".join(target.settings) or "-"
        facts = target.wave_size, lds, features, "yes" if target.name in settings.TARGETS else "no"
        click.echo(row(target.name, target.family, *facts, target.cards))
    click.echo(
        "\nThe code for a simulated target has run in ptxc's simulator; the rest has not run."
    )
    click.echo("A card that is not listed uses its family's generic target.")
    click.echo("Set a feature with a suffix, as in gfx942:sramecc+:xnack-.")
    click.echo("Code for a generic target needs ROCm 7 to load, or `ptxc run` on ROCm 6.")
