"""Peak memory on the largest module and the largest function of a corpus: largest.py CORPUS"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from benchmarks.compile_time.figures import ARCHS, figure
from benchmarks.compile_time.running import compile_files, extract
from ptxc.driver.sources import outline_of


def longest_kernel(path: Path) -> tuple[int, str, Path]:
    """Its statements, its name and the file."""
    items = outline_of(path.read_bytes(), str(path)).items
    kernels = [(item.text.count(";"), item.name) for item in items if item.kind == "kernel"]
    return *max(kernels, default=(0, "")), path


def main(corpus: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = extract(corpus, Path(scratch))
        largest = max(files, key=lambda path: path.stat().st_size)
        statements, kernel, holder = max(map(longest_kernel, files))
        print("largest: peak memory of one process, cache off")
        for name, path, flags in (
            (f"a kernel of {statements:,} statements", holder, ("--kernel", kernel)),
            (f"a module of {largest.stat().st_size / 1e6:.0f} MB", largest, ()),
        ):
            done, _ = compile_files([path], "--arch", ARCHS[0], *flags)
            figure(f"{name} ({done.cpu:.0f} s of CPU)", done.memory / 2**30, " GiB", most=2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
