"""A movable folder of stub, store and launcher, for a machine that has only ROCm."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from ptxc.diagnostics import StoreError
from ptxc.runtime.exports import SOURCES
from ptxc.store import Store

LAUNCHER = "run"
_MARK = b"# A ptxc bundle's launcher"


def check_destination(folder: Path) -> None:
    """A bundle may go where there is nothing, or over an older bundle."""
    launcher = folder / LAUNCHER
    if launcher.is_file() and _MARK in launcher.read_bytes():
        return
    if folder.exists() and any(folder.iterdir()):
        raise StoreError(f"{folder} is neither empty nor a bundle: name a new folder")


def write_bundle(folder: Path, stub: Path, store: Store, cc: int | None) -> None:
    """An older bundle in `folder` gets the new stub, and keeps its entries and other files."""
    check_destination(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".ptxc-") as name:
        new = Path(name, "bundle")
        shutil.copytree(stub / "lib", new / "lib", symlinks=True)
        shutil.copyfile(SOURCES / "bundle" / "run.sh", new / LAUNCHER)
        (new / LAUNCHER).chmod(new.stat().st_mode & 0o777)
        is_update = (folder / LAUNCHER).exists()
        copy = (folder if is_update else new) / "store"
        store.copy_to(copy)
        if cc is not None:
            Store(copy).record_cc(cc)
        if is_update:
            (folder / "lib").mkdir(exist_ok=True)
            for path in [*(new / "lib").iterdir(), new / LAUNCHER]:
                path.replace(folder / path.relative_to(new))
        else:
            new.replace(folder)
