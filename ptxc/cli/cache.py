"""`ptxc cache`: show or empty the compile cache."""

from __future__ import annotations

import click

from ptxc.cli import listing, terminal
from ptxc.driver.cache import Cache


@click.group("cache")
def command() -> None:
    """Show or empty the compile cache. The store is not part of it."""


@command.command()
def info() -> None:
    """Show the cache's folder, size and cap."""
    cache = Cache(terminal.warn)
    usage = cache.usage()
    listing.line(f"folder: {cache.folder}")
    listing.line(f"entries: {usage.entries:,}")
    listing.line(f"size: {listing.size(usage.size)}")
    listing.line(f"limit: {listing.size(cache.limit)} (PTXC_CACHE_SIZE)")


@command.command()
def clear() -> None:
    """Remove every entry of the cache."""
    cache = Cache(terminal.warn)
    usage = cache.clear()
    removed = f"{terminal.count(usage.entries, 'file')}, {listing.size(usage.size)}"
    listing.line(f"{cache.folder}: removed {removed}")
