"""`--simulate`, for the commands that run kernels."""

from __future__ import annotations

import os

import click

from ptxc.cli import terminal
from ptxc.simulation.settings import TARGETS, settings
from ptxc.targets import DEFAULT

Cards = tuple[str, ...]


def _cards(ctx: click.Context, param: click.Parameter, text: str | None) -> Cards:
    cards = () if text is None else tuple(each.strip() for each in text.lower().split(","))
    if not set(cards) <= set(TARGETS):
        raise click.BadParameter(f"{text!r} is not a simulated card: {', '.join(TARGETS)}")
    return cards


simulate = click.option(
    "--simulate",
    "cards",
    metavar="[ARCH]",
    is_flag=False,
    flag_value=DEFAULT,
    callback=_cards,
    help=f"Use a simulated card, which needs no ROCm: {', '.join(TARGETS)}. [default: {DEFAULT}]",
)


def use(cards: Cards) -> dict[str, str]:
    """Put this process's children on the cards, if any. Returns the variables that it has set."""
    changes = settings(cards, os.environ, terminal.say) if cards else {}
    os.environ.update(changes)
    return changes
