"""Gather the modules that sample.sha256 lists out of the corpus: sample.py CORPUS FOLDER"""

from __future__ import annotations

import hashlib
import sys
import tempfile
from pathlib import Path

from benchmarks.compile_time.running import extract


def main(corpus: Path, folder: Path) -> None:
    lines = Path(__file__).with_name("sample.sha256").read_text().splitlines()
    wanted = dict(line.split() for line in lines if not line.startswith("#"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (gathered := Path(scratch, "sample")).mkdir()
        for package in sorted(set(wanted.values())):
            for path in extract(corpus / package, Path(scratch, package)):
                digest = hashlib.sha256(path.read_bytes().strip(b"\0 \t\r\n")).hexdigest()
                if wanted.pop(digest, None):
                    path.rename(gathered / f"{package}.{path.name}")
        if wanted:
            sys.exit(f"{len(wanted)} modules of the sample are not in {corpus}")
        gathered.rename(folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
