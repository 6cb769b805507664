"""The libraries that the stub stands in for, and the symbols of each. Nothing here builds it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "runtime_stub"


@dataclass(frozen=True)
class Library:
    stem: str
    version: str
    not_supported: int  # the library's own status for that
    folders: tuple[str, ...] = ()  # of its C sources; none where nothing is implemented
    versioned: bool = True  # its symbols have the soname as their version, as NVIDIA's do

    @property
    def soname(self) -> str:
        return f"{self.stem}.so.{self.version}"


DRIVER = Library("libcuda", "1", 801, ("driver", "store", "makers", "common"), versioned=False)

# The newest version of each comes first: it answers to the name without a version.
LIBRARIES = (
    DRIVER,
    *(Library("libcudart", version, 801, ("cudart",)) for version in ("13", "12", "11.0")),
    *(Library("libcublas", version, 15, ("cublas",)) for version in ("13", "12", "11")),
    Library("libnvidia-ml", "1", 3, ("nvml",), versioned=False),
    *(Library("libcublasLt", version, 15) for version in ("13", "12", "11")),
    *(Library("libcufft", version, 16) for version in ("12", "11", "10")),
    *(Library("libcusparse", version, 10) for version in ("12", "11")),
    Library("libcurand", "10", 204),  # ARCH_MISMATCH, the nearest that it has
    Library("libcudnn", "9", 3000),
    Library("libcudnn", "8", 9),
)


def exported(stem: str) -> list[str]:
    """Every function that NVIDIA's library has."""
    return (SOURCES / "exports" / f"{stem}.txt").read_text().split()


@cache
def implemented() -> dict[str, frozenset[str]]:
    """For each library's stem, the functions that do more than say "not supported"."""
    stems = {library.stem: library.folders for library in LIBRARIES}
    return {
        stem: frozenset(exported(f"{stem}.implemented") if folders else ())
        for stem, folders in stems.items()
    }


def provided(soname: str) -> bool:
    return any(library.soname == soname for library in LIBRARIES)


def stand_in(file: str) -> bool:
    """Whether the audit module has the loader take the stub's library for a file of this name."""
    match = re.fullmatch(r"(?:.*/)?(.+?)(?:-[0-9a-f]*)?\.so(?:\.(\d+)(?:\..*)?)?", file)
    return match is not None and any(
        match[1] == each.stem and match[2] in (None, each.version.partition(".")[0])
        for each in LIBRARIES
    )
