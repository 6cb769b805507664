"""The copies of the CUDA runtime that files link, and whether the stub can replace each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ptxc.binaries.linkage import Linkage
from ptxc.runtime import exports


@dataclass(frozen=True)
class Runtime:
    path: str  # of the file that links it
    static: bool
    release: str  # as exactly as it is known: "12", "12.4 to 12.6" or ""
    problem: str = ""  # empty where its calls reach the stub
    help: str = ""


def runtimes(linkages: Iterable[Linkage]) -> Iterator[Runtime]:
    for linkage in (each for each in linkages if each.format == "elf"):
        if linkage.static_runtime:
            yield _static(linkage)
        for name in linkage.libraries:
            if name.startswith("libcudart"):
                yield _shared(linkage.name, name)


def _static(linkage: Linkage) -> Runtime:
    problem = "a static CUDA runtime that cannot be redirected"
    return Runtime(linkage.name, True, "", problem, "get a build with `nvcc -cudart shared`")


def _shared(path: str, library: str) -> Runtime:
    match = re.search(r"\.so\.(\d+)((?:\.\d+)*)", library)
    # From CUDA 11 on, the name stays the same through a major version.
    release = "" if not match else "11" if match[0] == ".so.11.0" else match[1] + match[2]
    if exports.stand_in(library):
        return Runtime(path, False, release)
    problem = f"a CUDA runtime that the stub does not replace, {library}"
    return Runtime(path, False, release, problem, "get a build with CUDA 11, 12 or 13")
