"""A module's `.version`, `.target` and `.address_size`, and what a file without them may be."""

from __future__ import annotations

import re
import shlex

from ptxc.diagnostics import Diagnostic
from ptxc.grammar.mistakes import Mistake, suggestion
from ptxc.ir.outline import Dialect

_TARGET = re.compile(r"(?:sm|compute)_([0-9]{2,3}[af]?)")
_KNOWN_TARGETS = [f"sm_{number}" for number in (50, 60, 70, 75, 80, 86, 89, 90, 100, 120)]
_OPTIONS = ("texmode_unified", "texmode_independent", "debug", "map_f64_to_f32")
_OTHER_LANGUAGES = (
    (
        r"^(?:target (?:triple|datalayout)|source_filename|define [^\n]*@|declare [^\n]*@)",
        "LLVM IR",
        "make PTX with `llc -march=nvptx64`",
    ),
    (
        r"__global__|__device__|^[ \t]*#[ \t]*include\b",
        "CUDA or C++ source",
        "make PTX with `nvcc -ptx`",
    ),
    (
        r"code for sm_|\.headerflags|\.elftype",
        "a listing of NVIDIA machine code (SASS)",
        "`cuobjdump -ptx` prints a binary's PTX",
    ),
    (r"\.amdgcn_target", "AMD assembly", "it is compiled already"),
    (r"\Aversion https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
    (r"\0", "binary data", "`ptxc inspect {file}` lists the PTX in a binary"),
)


def not_ptx(text: str, path: str) -> Diagnostic:
    """Why `text`, which does not begin with `.version`, cannot be read."""
    rest = text.lstrip()
    if not rest:
        advice = "make PTX with `nvcc -ptx`; a binary that holds only machine code has none"
        return Diagnostic("the file is empty: it holds no PTX", help=advice, path=path)
    for pattern, what, advice in _OTHER_LANGUAGES:
        if re.search(pattern, rest[: 1 << 16], re.MULTILINE):
            advice = advice.replace("{file}", shlex.quote(path))
            return Diagnostic(f"this is {what}, not PTX", help=advice, path=path)
    start = len(text) - len(rest)
    return Diagnostic(
        "a PTX module must begin with `.version`",
        text.count("\n", 0, start) + 1,
        start - text.rfind("\n", 0, start),
        "begin with three lines such as `.version 8.0`, `.target sm_80` and `.address_size 64`",
        path,
    )


def parse_version(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,3})\.([0-9]{1,3})", text)
    if not match:
        raise Mistake(f"`{text}` is not a PTX version", "write one such as `.version 8.0`")
    return int(match[1]), int(match[2])


def parse_target(text: str) -> str:
    """The architecture among a `.target`'s words, or "" where it has only options."""
    target = ""
    for word in text.replace(",", " ").split():
        if match := _TARGET.fullmatch(word):
            target = f"sm_{match[1]}"
        elif word.lower().startswith("gfx"):
            advice = f"keep the NVIDIA target here and pass `--arch {word.lower()}`"
            raise Mistake(f"`{word}` is not a PTX target", advice)
        elif word not in _OPTIONS:
            advice = suggestion(word, [*_KNOWN_TARGETS, *_OPTIONS]) or "write one such as `sm_80`"
            raise Mistake(f"unknown target `{word}`", advice)
    return target


def dialect(version: tuple[int, int], target: str) -> Dialect:
    """`map_f64_to_f32` changes nothing: NVIDIA's driver computes doubles in full despite it."""
    number = int(target[3:].rstrip("af") or 0)
    return Dialect(min(version, Dialect().version), 0 < number < 20)


def check_address_size(text: str) -> None:
    if text != "64":
        raise Mistake(
            f"`.address_size {text}` is not supported: addresses on AMD GPUs have 64 bits",
            "build the PTX for a 64-bit host (`nvcc -m64`)",
        )
