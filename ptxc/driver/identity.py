"""What identifies the compiler: the same on every machine that would give the same output."""

from __future__ import annotations

import hashlib
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ptxc.diagnostics import ToolchainError
from ptxc.toolchain.llvm_builds import Llvm, pinned_digest

_NOT_COMPILER = {"__pycache__", "runtime_stub", "simulator"}


@cache
def own_code() -> str:
    """A digest of ptxc's source and data files."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for folder, folders, files in os.walk(root, followlinks=True):
        folders[:] = sorted(set(folders) - _NOT_COMPILER)
        for name in sorted(name for name in files if not name.startswith(".")):
            with open(os.path.join(folder, name), "rb") as file:
                source = file.read()
            digest.update(f"{folder.removeprefix(str(root))}/{name} {len(source)}\n".encode())
            digest.update(source)
    return digest.hexdigest()


@cache
def llvm_build(llvm: Llvm) -> str:
    """A digest that stands for an LLVM, taken without loading it."""
    if llvm.library:
        return pinned_digest()
    spec = find_spec("llvmlite")
    if spec is None or spec.origin is None:
        raise ToolchainError("llvmlite is not installed: run `pip install llvmlite`")
    root = Path(spec.origin).parent
    sizes = [path.stat().st_size for path in sorted(root.glob("binding/libllvmlite*"))]
    return hashlib.sha256((root / "_version.py").read_bytes() + str(sizes).encode()).hexdigest()
