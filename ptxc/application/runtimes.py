"""The copies of the CUDA runtime that files link, and whether the stub can replace each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ptxc.binaries import Region
from ptxc.binaries.linkage import Linkage, works_as_it_is
from ptxc.runtime import exports
from ptxc.runtime.static import static_runtimes


@dataclass(frozen=True)
class Runtime:
    path: str  # of the file that links it
    static: bool
    release: str  # as exactly as it is known: "12", "12.9", "13.5 or later" or ""
    problem: str = ""  # empty where its calls reach the stub
    help: str = ""


def needs_no_judging(path: str) -> bool:
    """Whether it is one of NVIDIA's libraries that the stub replaces, or that need no GPU."""
    name = re.split("[/(]", path)[-1].rstrip(")")
    return bool(exports.stand_in(name)) or works_as_it_is(name)


def runtimes(linkages: Iterable[Linkage]) -> Iterator[Runtime]:
    for linkage in linkages:
        if linkage.format != "elf" or needs_no_judging(linkage.name):
            continue
        if linkage.file:
            yield from _static(linkage.file)
        for name in linkage.libraries:
            if name.startswith("libcudart"):
                yield _shared(linkage.name, name)


def _static(file: Region) -> Iterator[Runtime]:
    stuck = "a static CUDA runtime that cannot be redirected, since"
    copies = static_runtimes(file)
    for copy in copies:
        problem = copy.obstacle and f"{stuck} {copy.obstacle}"
        yield Runtime(file.name, True, copy.release or "", problem, copy.help)
    if not copies:
        advice = "get a build with CUDA 11, 12 or 13, or with `nvcc -cudart shared`"
        yield Runtime(file.name, True, "", f"{stuck} ptxc cannot find its functions", advice)


def _shared(path: str, library: str) -> Runtime:
    match = re.search(r"\.so\.(\d+)((?:\.\d+)*)", library)
    # From CUDA 11 on, the name stays the same through a major version.
    release = "" if not match else "11" if match[0] == ".so.11.0" else match[1] + match[2]
    if exports.stand_in(library):
        return Runtime(path, False, release)
    problem = f"a CUDA runtime that the stub does not replace, {library}"
    return Runtime(path, False, release, problem, "get a build with CUDA 11, 12 or 13")
