"""Results on standard output: text that an input cannot turn into terminal commands, or JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import TypeVar

import click

_T = TypeVar("_T")
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"(?<![\w.%:])\d[\d,]*\b")


def line(text: str = "") -> None:
    click.echo(_UNPRINTABLE.sub("?", text))


def as_json(document: object) -> str:
    return json.dumps(document, indent=1)


def size(count: int) -> str:
    units = ("bytes", "KiB", "MiB", "GiB")
    power = min(max(count.bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{count / 1024**power:,.{1 if power else 0}f} {units[power]}"


def by_cause(refusals: Iterable[tuple[str, _T]]) -> dict[str, list[_T]]:
    """The commonest first. Reasons that differ only in a number are one cause, with N for it."""
    groups: dict[str, list[tuple[str, _T]]] = {}
    for reason, refusal in refusals:
        groups.setdefault(_NUMBER.sub("N", reason), []).append((reason, refusal))
    return {
        group[0][0] if len({reason for reason, _ in group}) == 1 else pattern: [
            refusal for _, refusal in group
        ]
        for pattern, group in sorted(groups.items(), key=lambda each: (-len(each[1]), each[0]))
    }
