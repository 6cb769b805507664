"""Whole kernels written in CUDA, compiled one at a time by nvcc.

In a source file, a line `//# name [option=value ...]` starts a case, and what precedes the first
is common to all. The options, with their defaults:

    grid=2 block=128 shared=0   the launch; grid and block may be x,y,z
    in=u32:any out=u32 n=4096   the two buffers' types and their length; `out` starts zeroed
    value=BYTES                 a third parameter of that many random bytes
    ulps=0 atol=0               the tolerance
    group=program arch=sm_80    the case's group, and nvcc's target
    prints=0 aborts=0           1 if its output is judged, or if its launch must fail
    builds=O                    any of O, G and F: a plain, a -G and a -use_fast_math build

A case that starts with `.version` is PTX. With an empty `in=` the kernel takes only `out`.
A line `//#defaults option=value ...` changes the defaults of a file.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np

from tests.conformance.cases import Arg, Case
from tests.conformance.generator.values import given, judged

FOLDER = Path(__file__).with_name("programs")
_DEFAULTS = (
    "grid=2 block=128 shared=0 in=u32:any out=u32 n=4096 ulps=0 atol=0 group=program arch=sm_80 "
    "prints=0 aborts=0 builds=O"
)
_BUILDS = {"O": [], "G": ["-G"], "F": ["-use_fast_math"]}


def cases(source: str, seed: int, flags: Sequence[str] = ()) -> list[Case]:
    prelude, *parts = re.split(r"^//# (.*)\n", source, flags=re.MULTILINE)
    defaults = " ".join([_DEFAULTS, *re.findall(r"^//#defaults (.*)", prelude, re.MULTILINE)])

    def settings(header: str) -> dict[str, str]:
        return dict(word.split("=") for word in f"{defaults} {header}".split() if "=" in word)

    def build(header: str, body: str, flags: Sequence[str]) -> Case:
        name = " ".join([*(word for word in header.split() if "=" not in word), *flags])
        options = settings(header)
        n = int(options["n"])
        args = [given(options["in"], n, seed)] if options["in"] else []
        args.append(judged(options["out"], n))
        if not body.startswith(".version"):
            # A library's headers come before the prelude, whose short macros would spoil them.
            headers = "".join(re.findall(r"^#include <.*\n", body, re.MULTILINE))
            body = _nvcc(name, headers + prelude + body, [f"-arch={options['arch']}", *flags])
        if "value" in options:
            args.append(Arg(False, np.random.default_rng(seed).bytes(int(options["value"]))))
        return Case(
            name,
            options["group"],
            body,
            "k",
            _extents(options["grid"]),
            _extents(options["block"]),
            int(options["shared"]),
            tuple(args),
            int(options["ulps"]),
            float(options["atol"]),
            printed="" if options["prints"] == "1" else None,
            aborts=options["aborts"] == "1",
        )

    wanted = [
        (header, body, [*flags, *_BUILDS[kind]])
        for header, body in zip(parts[::2], parts[1::2], strict=True)
        for kind in ("O" if body.startswith(".version") else settings(header)["builds"].split(","))
    ]
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(lambda each: build(*each), wanted))


def from_file(name: str, seed: int, flags: Sequence[str] = ()) -> list[Case]:
    return cases((FOLDER / f"{name}.cu").read_text(), seed, flags)


def _extents(text: str) -> tuple[int, ...]:
    return (*map(int, text.split(",")), 1, 1)[:3]


def _nvcc(name: str, source: str, flags: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text(source)
        command = ["nvcc", "-ptx", "-w", f"-I{FOLDER}", *flags, "k.cu"]
        if subprocess.run(command, cwd=folder, check=False).returncode:
            raise SystemExit(f"nvcc could not compile '{name}'")
        ptx = Path(folder, "k.ptx").read_text()
    return re.sub(r'^(\s*\.file\s+\d+\s+")[^"]*/', r"\1", ptx, flags=re.MULTILINE)
