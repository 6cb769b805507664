"""`python -m ptxc.simulation FOLDER`: build each front, and put it where the tests look for it."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from ptxc.diagnostics import ToolchainError
from ptxc.simulation import build, packages


def _link(path: Path, to: Path) -> None:
    """By rename, which leaves running programs with the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (new := path.with_name(f".{os.getpid()}.tmp")).symlink_to(to.resolve())
    new.replace(path)


def main(folder: Path) -> None:
    for front, into in ((build.OWN_HIP, folder), (build.ROCR, folder / "hsa")):
        for library in build.built(front, print).iterdir():
            _link(into / library.name, library)
    _link(folder / "hip6", packages.HIP.folder)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except ToolchainError as error:
        sys.exit(str(error))
