"""NVIDIA's compiler and headers for the tests, from its packages where the machine lacks them."""

import fcntl
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "build" / "tools"
COMPILER = (
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-cccl==13.0.85",
    "nvidia-cuda-runtime==13.0.96",
)
OLDER_RUNTIMES = {11: "nvidia-cuda-runtime-cu11==11.8.89", 12: "nvidia-cuda-runtime-cu12==12.9.79"}


def wheels(name, *specs):
    folder = TOOLS / name
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", partial]
            subprocess.run([*pip, *specs], check=True)
            partial.rename(folder)
    return folder


@cache
def toolkit():
    """The folder of CUDA 13.0's bin, include and lib."""
    if nvcc := shutil.which("nvcc"):
        plan = [nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"]
        steps = subprocess.run(plan, capture_output=True, text=True).stderr
        if "__CUDACC_VER_MAJOR__=13 -D__CUDACC_VER_MINOR__=0 " in steps:
            return Path(re.search(r"_HERE_=(.*)", steps)[1]).parent
    return wheels("cuda13", *COMPILER) / "nvidia" / "cu13"


def runtime(major):
    """The folder of that CUDA runtime's include and lib. An older one lacks include/crt."""
    if major not in OLDER_RUNTIMES:
        return toolkit()
    return wheels(f"cudart{major}", OLDER_RUNTIMES[major]) / "nvidia" / "cuda_runtime"


@cache
def library_headers():
    """The include folder of cuBLAS and NVML."""
    conda = [sys.executable, Path(__file__).with_name("conda.py"), "--no-deps", "cuda-headers"]
    subprocess.run([*conda, "libcublas-dev=12.9", "cuda-nvml-dev=12.9"], check=True, stdout=2)
    return next((TOOLS / "cuda-headers" / "targets").glob("*/include"))


@cache
def cubin_makers():
    """The folder of NVRTC and nvJitLink."""
    specs = ("nvidia-cuda-nvrtc==13.0.88", "nvidia-nvjitlink==13.0.88")
    return wheels("cubin-makers", *specs) / "nvidia" / "cu13" / "lib"
