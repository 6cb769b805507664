"""The committed suites, with the names of their format, which is `ptxc.conformance.cases`."""

from __future__ import annotations

import zipfile
from functools import cache
from pathlib import Path

from ptxc.conformance.cases import UNRECORDED, Arg, Case, load, save

__all__ = ["UNRECORDED", "Arg", "Case", "load", "save", "suite", "suite_names"]

FOLDER = Path(__file__).with_name("suites")
# These run only where they are named.
LONG_SUITE = "waiting"
UNPROMISED_GROUP = "unpromised"
# Its threads each store their own number at one shared address, which no result depends on.
RACY_CASES = ("reused register",)


class NotASuite(Exception):
    pass


def suite_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.zip"))


@cache
def suite(name: str) -> tuple[Case, ...]:
    """A committed suite by its name, or any other by its path."""
    try:
        return tuple(load(Path(name) if name.endswith(".zip") else FOLDER / f"{name}.zip"))
    except (OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise NotASuite(f"cannot read the suite {name}: {error}") from error
