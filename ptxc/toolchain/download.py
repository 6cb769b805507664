"""Download pinned conda-forge packages, and put a folder of their files in place whole."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Unavailable(Exception):
    """Why a package could not be had."""


class Package(NamedTuple):
    path: str  # in the channel
    size: int
    sha256: str

    def unpack(self, scratch: Path, silent_seconds: float) -> Path:
        """The folder of its files, under `scratch`."""
        from urllib.request import urlopen

        try:
            from rattler import Channel
            from rattler.package_streaming import extract

            with urlopen(Channel(channel()).base_url + self.path, timeout=silent_seconds) as reply:
                data = reply.read(self.size)
        except Exception as error:  # rattler's and urllib's errors share no class
            raise Unavailable(str(error).partition("\n")[0]) from error
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise Unavailable("its checksum is wrong")
        (archive := scratch / "package.conda").write_bytes(data)
        try:
            extract(archive, scratch / self.sha256)
        except Exception as error:  # a full disk, as rattler tells it
            raise OSError(0, str(error).partition("\n")[0]) from error
        return scratch / self.sha256


def channel() -> str:
    return os.environ.get("PTXC_CONDA_CHANNEL") or "conda-forge"


@contextmanager
def scratch_beside(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk. One process at a time has one."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / "download.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for left_by_a_killed_run in folder.parent.glob(".download-*"):
            shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
            yield Path(scratch)


def replace_folder(folder: Path, new: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    new.rename(folder)
