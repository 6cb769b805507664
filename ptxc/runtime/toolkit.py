"""Where the machine's CUDA toolkit is.

Programs find its compiler, headers and libraries by where the loader finds libcudart. Under
`ptxc run` that is the stub's folder, so they must be told.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_LOADER_CACHE = Path("/etc/ld.so.cache")
_RUNTIME = re.compile(rb"\0(/[^\0]*)/libcudart\.so\.\d+(?=\0)")


def find_toolkit(environment: Mapping[str, str]) -> Path | None:
    """That of the nvcc on the PATH, or else of the first libcudart that has one."""
    for folder in _folders(environment):
        # Libraries lie in lib64, or in targets/x86_64-linux/lib.
        root = Path(re.sub(r"/targets/[^/]+$", "", os.path.dirname(os.path.realpath(folder))))
        if os.path.isfile(root / "bin" / "nvcc") and os.path.isdir(root / "nvvm"):
            return root
    return None


def _folders(environment: Mapping[str, str]) -> Iterator[str]:
    if nvcc := shutil.which("nvcc", path=environment.get("PATH", os.defpath)):
        yield os.path.dirname(os.path.realpath(nvcc))
    yield from filter(None, environment.get("LD_LIBRARY_PATH", "").split(":"))
    with suppress(OSError):
        yield from map(os.fsdecode, _RUNTIME.findall(_LOADER_CACHE.read_bytes()))
