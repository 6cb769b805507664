"""A reference's file: its name beside the PTX, and the header that says what wrote it."""

from __future__ import annotations

import codecs
import re
from pathlib import Path
from typing import NamedTuple

import ptxc
from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.targets import DEFAULT, Target

FORMAT_VERSION = 1
_HEADER = re.compile(r"^; Written by ptxc (\S+) for (\S+) \(reference format (\d{1,9})\)", re.M)
_ORIGIN = re.compile(r"^ *; ptx:(\d+)$", re.MULTILINE)


class Reference(NamedTuple):
    text: str
    version: str = ""  # of the ptxc that wrote it; the output of `--emit llvm` does not say
    target: str = ""


def path_to_read(source: Path, target: Target) -> Path:
    specific = source.with_suffix(f".{target.name}.ll")
    return specific if specific.exists() else source.with_suffix(".ll")


def path_to_write(source: Path, target: Target) -> Path:
    """One target's reference never replaces another's."""
    path = path_to_read(source, target)
    owner = read(path).target if path.is_file() else ""
    return path if (owner or DEFAULT) == target.name else source.with_suffix(f".{target.name}.ll")


def read(path: Path) -> Reference:
    data = path.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    text = re.sub(r"\r+\n?", "\n", text).rstrip("\0\x1a")
    header = _HEADER.search(text)
    if header is None:
        return Reference(text)
    if int(header[3]) > FORMAT_VERSION:
        message = f"this reference has format {header[3]}, which needs ptxc {header[1]} or later"
        raise PtxError(Diagnostic(message, path=str(path)))
    return Reference(text, header[1], header[2])


def render(llvm: str, source_lines: list[str], target: Target) -> str:
    """The reference's text, with each PTX line quoted above the code that it became."""
    header = f"; Written by ptxc {ptxc.__version__} for {target.name}"
    quoted = _ORIGIN.sub(lambda mark: f"{mark[0]}  {quote(source_lines, int(mark[1]))}", llvm)
    return f"{header} (reference format {FORMAT_VERSION})\n{quoted}"


def quote(source_lines: list[str], number: int) -> str:
    line = source_lines[number - 1] if 0 < number <= len(source_lines) else ""
    return "".join(filter(str.isprintable, " ".join(line[:400].split())))[:120]
