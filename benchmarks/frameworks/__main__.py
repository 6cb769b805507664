"""Run tasks in unmodified Python frameworks on the stub, ROCm 7 and the simulator."""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
WORK = BUILD / "frameworks"
TASKS = Path(__file__).with_name("tasks")


@dataclass(frozen=True)
class Packages:
    pip: tuple[str, ...]
    conda: tuple[str, ...] = ()


FRAMEWORKS = {
    "pytorch": Packages(
        pip=("transformers>=5,<6",),
        conda=("python=3.13", "pip", "numpy", "pytorch ==2.10.0 cuda129_mkl_*", "cuda-cudart-dev"),
    ),
    "cupy": Packages(
        pip=(
            "cupy-cuda13x==14.2.0",
            "cuda-toolkit[cccl,cudart,nvjitlink,nvrtc]==13.0.3.0",
            "numpy==2.4.6",
        )
    ),
}


def install(name: str) -> Path:
    """The Python of an environment that has the framework."""
    packages = FRAMEWORKS[name]
    prefix = BUILD / "tools" / f"framework-{name}"
    python = prefix / "bin/python"
    if packages.conda:
        # The solver offers CUDA builds only where it sees NVIDIA's driver.
        environment = os.environ | {"CONDA_OVERRIDE_CUDA": "12.9"}
        command = [sys.executable, "-m", "tests.tools.conda", prefix.name, *packages.conda]
        subprocess.run(command, env=environment, check=True)
    elif not python.exists():
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages.pip], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frameworks", nargs="*", help=f"default: {' and '.join(FRAMEWORKS)}")
    parser.add_argument("--arch", action="append", help="default: gfx1100 and gfx942")
    parser.add_argument("--task", action="append", default=[], help="default: all")
    parser.add_argument("--python", help="one that has the frameworks, so that none is installed")
    options = parser.parse_args()
    if unknown := set(options.frameworks) - set(FRAMEWORKS):
        parser.error(f"no tasks for {', '.join(sorted(unknown))}; try {' or '.join(FRAMEWORKS)}")
    pythons = {name: options.python or install(name) for name in options.frameworks or FRAMEWORKS}
    kept = {"PTXC_STORE": str(WORK / "store"), "XDG_CACHE_HOME": str(WORK / "cache")}
    failed = []
    for name, arch in itertools.product(pythons, options.arch or ("gfx1100", "gfx942")):
        print(f"{name} on {arch}")
        command = [BUILD / "rocm/run", f"{arch},{arch}", sys.executable, "-m", "ptxc", "run", "--"]
        command += [pythons[name], TASKS / f"{name}_tasks.py", *options.task]
        if subprocess.run(command, env=kept | os.environ, check=False).returncode:
            failed.append(f"{name} on {arch}")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
