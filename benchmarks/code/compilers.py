"""Run nvcc, ptxas and clang, and keep what they make under build/."""

from __future__ import annotations

import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ptxc.files import write_whole
from ptxc.targets import parse_target
from ptxc.toolchain.libraries import find_libraries
from tests.tools.nvidia import toolkit

ROOT = Path(__file__).parents[2]
KERNELS = Path(__file__).with_name("kernels")
TOOLS = (ROOT / "build/tools").resolve()
CACHE = TOOLS / "bench-code"


class ToolFailed(Exception):
    pass


def run(command: Sequence[object]) -> str:
    """What the command prints on both streams."""
    try:
        done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    except OSError as error:
        raise ToolFailed(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode:
        raise ToolFailed(f"{Path(str(command[0])).name} failed:\n{done.stderr.strip()}")
    return done.stdout + done.stderr


def nvidia(tool: str) -> Path:
    return Path(toolkit(), "bin", tool)


@cache
def version(tool: object) -> str:
    return run([tool, "--version"])


def cached(command: Sequence[object], inputs: Sequence[Path], *, log: bool = False) -> bytes:
    """The file that `command -o FILE` writes, or with `log` what it prints.

    The inputs count by their contents, so that several checkouts can share what is kept.
    """
    words = [word for word in command if word not in (*inputs, sys.executable)]
    key = ascii([version(command[0]), *words, log, *(path.read_bytes() for path in inputs)])
    entry = CACHE / hashlib.sha256(key.encode()).hexdigest()
    if not entry.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "output")
            printed = run([*command, "-o", output])
            write_whole(entry, printed.encode() if log else output.read_bytes())
    return entry.read_bytes()


def ptx(name: str, options: Sequence[str] = ()) -> str:
    source = KERNELS / f"{name}.cu"
    command = [nvidia("nvcc"), "-ptx", "-O3", "-arch=sm_80", *options, source]
    return cached(command, [source, *sorted(KERNELS.rglob("*.h"))]).decode()


def native(name: str, arch: str, options: Sequence[str] = ()) -> bytes:
    """The code object that hipcc would make: clang with HIP's headers and device libraries."""
    source, clang = KERNELS / f"{name}.cu", TOOLS / "llvm/bin/clang-22"
    wrappers = TOOLS / "llvm/lib/clang/22/include/cuda_wrappers"
    command = [
        *(clang, "-x", "hip", "-O3", f"--offload-arch={arch}", "-munsafe-fp-atomics"),
        *("--offload-device-only", "--no-gpu-bundle-output"),
        f"--rocm-device-lib-path={find_libraries(parse_target(arch)).fetch()}",
        # What clang adds by itself when it finds an installed ROCm.
        *("-nogpuinc", "-isystem", wrappers, "-include", "__clang_hip_runtime_wrapper.h"),
        *("-isystem", TOOLS / "hip7/include", *options, source),
    ]
    return cached(command, [source, *sorted(KERNELS.rglob("*.h"))])


def disassemble(code: Path) -> str:
    return run([TOOLS / "llvm/bin/llvm-objdump", "-d", "--symbolize-operands", code])
