"""Run faiss's unmodified CUDA build on the stub and the simulator, and compare it with its CPU."""

from __future__ import annotations

import argparse
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.tools import conda, nvidia

BUILD = Path(__file__).resolve().parents[2] / "build"
WORK = BUILD / "faiss"
# An index, a metric and how many neighbours to find, which picks the selection kernels.
CASES = (
    ("Flat", "l2", 10),
    ("Flat", "ip", 300),
    ("IVF8,Flat", "ip", 100),
    ("IVF8,SQ8", "l2", 40),
    ("IVF8,PQ8np", "l2", 20),
)


def build(package: Path) -> Path:
    program, source = WORK / "search", Path(__file__).with_name("search.cpp")
    includes = (package / "include", nvidia.toolkit() / "include", nvidia.library_headers())
    command = ["g++", "-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", source, "-o", program]
    command += [f"-isystem{folder}" for folder in includes]
    command += [f"-L{package}/lib", "-lfaiss", f"-Wl,--allow-shlib-undefined,-rpath,{package}/lib"]
    subprocess.run(command, check=True)
    return program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="the folder of faiss's include and lib")
    parser.add_argument("--arch", action="append", help="default: gfx1100 and gfx942")
    options = parser.parse_args()
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    program = build(options.package.resolve())
    libraries = conda.install("faiss-libs", "libblas", "liblapack", "libstdcxx", "libgomp")
    environment = os.environ | {
        "PTXC_HIP_LIBRARY": str(BUILD / "simulator" / "libamdhip64.so"),
        "PTXC_HIPBLAS_LIBRARY": str(BUILD / "simulator" / "libhipblas.so"),
        "LD_LIBRARY_PATH": str(libraries / "lib"),
        "OMP_NUM_THREADS": "1",
    }
    failures = 0
    for arch, case in itertools.product(options.arch or ("gfx1100", "gfx942"), CASES):
        ptxc = [sys.executable, "-m", "ptxc", "run", "--store", str(WORK / "store"), "--"]
        done = subprocess.run(
            [*ptxc, program, *map(str, case)],
            env=environment | {"PTXC_SIM_ARCH": arch},
            capture_output=True,
            text=True,
        )
        failures += bool(done.returncode)
        verdict = f"FAILED\n{done.stderr[-3000:]}" if done.returncode else "ok"
        print("{:8} {:11} {} {:4}".format(arch, *case), "error", done.stdout.strip(), verdict)
    sys.exit(f"{failures} cases failed" if failures else 0)


if __name__ == "__main__":
    main()
