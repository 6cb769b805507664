"""Train with a released package on the stub and the simulator, and compare it with its CPU."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.tools import conda, nvidia

BUILD = Path(__file__).resolve().parents[2] / "build"


def needs(name: str, package: Path) -> dict[str, str]:
    if name == "xgboost":
        return {"PYTHONPATH": f"{package}:{nvidia.wheels('scipy', 'scipy')}"}
    libraries = conda.install("lightgbm-libs", "libstdcxx", "libgomp")
    return {"LD_LIBRARY_PATH": f"{package}/lib:{libraries}/lib"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("xgboost", "lightgbm"))
    parser.add_argument("package", type=Path, help="the folder that it is unpacked in")
    parser.add_argument("--arch", action="append", help="default: gfx1100 and gfx942")
    options = parser.parse_args()
    environment = os.environ | needs(options.name, options.package.resolve())
    environment |= {
        "PTXC_HIP_LIBRARY": str(BUILD / "simulator" / "libamdhip64.so"),
        "PTXC_SHOW_STATIC": "1",
        "OMP_NUM_THREADS": "1",
    }
    store = BUILD / f"{options.name}-store"
    shutil.rmtree(store, ignore_errors=True)
    ptxc = [sys.executable, "-m", "ptxc", "run", "--store", str(store), "--"]
    job = [sys.executable, "-u", "-m", f"{__package__}.{options.name}_job"]
    failed = []
    for arch in options.arch or ("gfx1100", "gfx942"):
        print(arch, flush=True)
        if subprocess.run([*ptxc, *job], env=environment | {"PTXC_SIM_ARCH": arch}).returncode:
            failed.append(arch)
    print(f"failed on {', '.join(failed)}" if failed else "ok", flush=True)
    os._exit(bool(failed))  # rattler's threads can crash an interpreter that is shutting down


if __name__ == "__main__":
    main()
