"""The table of the CUDA runtime's layouts: the order and sizes of each release's public functions.

They lie in two unbroken runs: a short head that nvcc's generated code calls, and the body, which
is the API. A release's `libcudart.so` names them, and its static library has the same order.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptxc.diagnostics import ToolchainError
from ptxc.files import data_home
from ptxc.runtime.exports import SOURCES

FORMAT = 1
BUILT_IN = SOURCES / "audit" / "layouts.json"
MAJORS = (11, 12, 13)

# The rules of a match. The loader's C gets them through `c_header`.
LEAST_STORAGE = 512  # of thread-local bytes, which rules out nearly all other files at once
ALIGNMENT = 16  # of each public function
JUMP_BYTES = 12  # what a redirect writes
SLACK = 16  # by how much a function's size may differ between the two libraries
GAP_SLACK = 16  # and the number of functions between head and body
SHORTEST_HEAD, SHORTEST_BODY, MOST_FUNCTIONS = 10, 280, 1024
LEAST_ROOM, MOST_ROOM = 256, 2048  # from one function of a body to the next
LONGEST_GAP = 1024
LONGEST_NAME = 95
MOST_SYMBOLS = 4096  # with names like the runtime's, in one file

PUBLIC_NAME = re.compile(r"(?!__cudaRegisterLinkedBinary)(?:__)?cuda[A-Z]\w*", re.ASCII)

Run = tuple[tuple[str, int], ...]  # names and sizes


@dataclass(frozen=True)
class Layout:
    version: int  # as CUDART_VERSION
    gap: int  # the number of private functions between the runs
    head: Run
    body: Run

    def is_sound(self) -> bool:
        rows = self.head + self.body
        return (
            self.version // 1000 in MAJORS
            and 0 <= self.gap <= LONGEST_GAP
            and len(self.head) >= SHORTEST_HEAD
            and len(self.body) >= SHORTEST_BODY
            and len(dict(rows)) == len(rows) <= MOST_FUNCTIONS
            and all(PUBLIC_NAME.fullmatch(name) and len(name) <= LONGEST_NAME for name, _ in rows)
            and all(0 < size <= MOST_ROOM for _, size in rows)
            and all(size >= LEAST_ROOM for _, size in self.body)
        )


def release_name(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"


def version_of(release: str) -> int:
    """12040 for "12.4" or "12.4.127"."""
    parts = re.fullmatch(r"(\d{1,2})\.(\d{1,2})(\.\d+)*", release, re.ASCII)
    if not parts:
        raise ValueError(f"{release!r} is not a release, such as 13.2")
    return int(parts[1]) * 1000 + int(parts[2]) * 10


def added_path() -> Path:
    """Where `ptxc runtimes add` keeps the user's layouts."""
    return data_home() / "runtimes.json"


def added_tables() -> list[Path]:
    return [path for path in [added_path()] if os.path.exists(path)]


def known() -> list[Layout]:
    tables = [BUILT_IN, *added_tables()]
    return list(dict.fromkeys(layout for path in tables for layout in read(path)))


def read(path: Path) -> list[Layout]:
    try:
        table = json.loads(path.read_bytes())
        if table["format"] != FORMAT:
            raise ToolchainError(f"{path} has format {table['format']!r}: upgrade ptxc to read it")
        names = table["names"].split()

        def run(text: str) -> Run:
            pairs = (word.split(":") for word in text.split())
            return tuple((names[int(index)], int(size)) for index, size in pairs)

        layouts = [
            Layout(version_of(release), int(gap), run(each["head"]), run(each["body"]))
            for each in table["layouts"]
            for release, gap in each["releases"]
        ]
        if all(layout.is_sound() for layout in layouts):
            return layouts
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        pass
    raise ToolchainError(f"{path} is damaged: delete it, and add its runtimes again")


def _names(layouts: Sequence[Layout]) -> list[str]:
    """In the order of their first use, so that a new release leaves the older ones' numbers."""
    return list(dict.fromkeys(name for each in layouts for name, _ in each.head + each.body))


def to_json(given: Iterable[Layout]) -> bytes:
    layouts = sorted(dict.fromkeys(given), key=lambda layout: layout.version)
    numbers = {name: number for number, name in enumerate(_names(layouts))}
    releases: dict[tuple[Run, Run], list[tuple[str, int]]] = {}
    for each in layouts:
        row = (release_name(each.version), each.gap)
        releases.setdefault((each.head, each.body), []).append(row)

    def text(run: Run) -> str:
        return " ".join(f"{numbers[name]}:{size}" for name, size in run)

    rows = ",\n".join(
        json.dumps({"releases": users, "head": text(head), "body": text(body)})
        for (head, body), users in releases.items()
    )
    names = " ".join(numbers)
    return f'{{"format": {FORMAT},\n"names": "{names}",\n"layouts": [\n{rows}\n]}}\n'.encode()


def c_header(layouts: Sequence[Layout]) -> str:
    """It holds no pointers, which every process would have to relocate."""
    rules = {
        "LEAST_STORAGE": LEAST_STORAGE,
        "ALIGNMENT": ALIGNMENT,
        "JUMP_BYTES": JUMP_BYTES,
        "SLACK": SLACK,
        "GAP_SLACK": GAP_SLACK,
        "SHORTEST_HEAD": SHORTEST_HEAD,
        "SHORTEST_BODY": SHORTEST_BODY,
        "MOST_FUNCTIONS": MOST_FUNCTIONS,
        "LEAST_ROOM": LEAST_ROOM,
        "MOST_ROOM": MOST_ROOM,
        "LONGEST_GAP": LONGEST_GAP,
        "LONGEST_NAME": LONGEST_NAME,
        "MOST_SYMBOLS": MOST_SYMBOLS,
    }
    offsets, text = {}, ""
    for name in _names(layouts):
        offsets[name] = len(text)
        text += f"{name}\0"
    firsts: dict[Run, int] = {}
    rows: list[str] = []
    described = []
    for each in layouts:
        both = each.head + each.body
        if both not in firsts:
            firsts[both] = len(rows)
            rows += (f"{{{offsets[name]},{size}}}" for name, size in both)
        fields = (each.version, each.gap, len(each.head), len(each.body), firsts[both])
        described.append(f"{{{','.join(map(str, fields))}}}")
    lines = [
        f"enum {{ {', '.join(f'{name} = {value}' for name, value in rules.items())} }};",
        '#define ALL_NAMES "{}"'.format(text.replace("\0", "\\0")),
        f"#define ALL_ROWS {','.join(rows)}",
        f"#define ALL_LAYOUTS {','.join(described)}",
    ]
    return "\n".join(lines) + "\n"
