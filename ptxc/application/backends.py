"""Which of ROCm's libraries stand behind NVIDIA's, and where this machine has them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ptxc.application.runtimes import needs_no_judging
from ptxc.binaries.linkage import Linkage, library_of
from ptxc.binaries.loader import find_installed
from ptxc.runtime.exports import HIP, LIBRARIES, Backend, Library, stand_in
from ptxc.toolchain import rocm


@dataclass(frozen=True)
class Need:
    backend: Backend
    stems: tuple[str, ...]  # of NVIDIA's libraries that call it
    path: Path | None


def every() -> list[Need]:
    return _needs(LIBRARIES)


def needed(linkages: Iterable[Linkage]) -> list[Need]:
    """By the libraries that these files link or import from."""
    stems = set()
    for each in linkages:
        if each.format != "pe" and not needs_no_judging(each.name):
            stems |= {library.stem for library in filter(None, map(stand_in, each.libraries))}
            stems |= set(map(library_of, each.imports))
    return _needs(library for library in LIBRARIES if library.stem in stems)


def _needs(libraries: Iterable[Library]) -> list[Need]:
    """HIP is left out, since every program needs it."""
    users: dict[Backend, dict[str, None]] = {}
    for library in libraries:
        for backend in library.backends:
            users.setdefault(backend, {})[library.stem] = None
    return [Need(each, tuple(stems), _find(each)) for each, stems in users.items() if each != HIP]


def _find(backend: Backend) -> Path | None:
    """In the order of runtime_stub/driver/rocm.c, without loading anything."""
    if chosen := os.environ.get(backend.setting):
        places = [Path(chosen) if "/" in chosen else find_installed(chosen)]
    else:
        installed = [find_installed(name) for name in backend.sonames]
        in_rocm = [root / "lib" / name for root in rocm.installations() for name in backend.sonames]
        places = [*in_rocm, *installed] if os.environ.get("ROCM_PATH") else [*installed, *in_rocm]
    return next((path for path in places if path and os.path.isfile(path)), None)
