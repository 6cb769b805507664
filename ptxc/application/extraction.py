"""Write an application's PTX to files."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ptxc.binaries import BinaryError, Module
from ptxc.files import write_whole


def extract(modules: Iterable[Module], cc: int, folder: Path) -> Iterator[Path | BinaryError]:
    """One file for each distinct text. A file that holds something else is never replaced."""
    seen: set[str] = set()
    for module in modules:
        for ptx in module.choose(cc):
            try:
                text = ptx.read()
            except BinaryError as error:
                yield error
                continue
            digest = hashlib.sha256(text.strip()).hexdigest()
            if digest in seen:
                continue
            seen.add(digest)
            stem = f"{_stem(module.name)}.sm_{ptx.target}{ptx.suffix}"
            names = (f"{stem}.ptx", f"{stem}.{digest[:12]}.ptx")
            path = next((folder / name for name in names if _is_free(folder / name, text)), None)
            if path is None:
                yield BinaryError(str(folder / names[-1]), "a different file is in the way")
                continue
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(path, text)
            yield path


def _stem(name: str) -> str:
    """`a.whl(lib/b.so)#3` gives `b.so.3`. Nothing of a member's name can leave the folder."""
    numbered = re.search(r"#(\d+)\Z", name)
    file = name[: numbered.start() if numbered else None].rstrip(")")
    file = re.split(r"[/\\(]", file)[-1].removesuffix(".zst").removesuffix(".ptx")
    file = re.sub(r"[^\w.+-]", "_", file).lstrip(".-")
    encoding = sys.getfilesystemencoding()
    file = file.encode(encoding, "ignore")[:150].decode(encoding, "ignore") or "module"
    return f"{file}.{numbered[1]}" if numbered else file


def _is_free(path: Path, text: bytes) -> bool:
    if not os.path.lexists(path):
        return True
    return path.is_file() and path.stat().st_size == len(text) and path.read_bytes() == text
