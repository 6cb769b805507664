"""Install conda-forge packages into build/tools/NAME, with no conda program and no root.

conda.py [--no-deps] NAME SPEC...
"""

import argparse
import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

import rattler

TOOLS = Path(__file__).resolve().parents[2] / "build" / "tools"


async def _install(prefix: Path, specs: list[str], dependencies: bool) -> None:
    virtual = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual)
    if not dependencies:
        names = {rattler.MatchSpec(spec).name.normalized for spec in specs}
        records = [record for record in records if record.name.normalized in names]
    await rattler.install(records, target_prefix=prefix, show_progress=False)


def install(name: str, *specs: str, dependencies: bool = True) -> Path:
    """The folder that holds the packages. Does nothing when they are there already."""
    prefix = TOOLS / name
    stamp = prefix / "installed"
    wanted = "\n".join([*specs, f"dependencies={dependencies}", ""])
    TOOLS.mkdir(parents=True, exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(prefix, list(specs), dependencies))
            stamp.write_text(wanted)
    return prefix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-deps", action="store_true", help="only the packages named")
    parser.add_argument("name")
    parser.add_argument("specs", nargs="+")
    options = parser.parse_args()
    if not options.name.replace("-", "").replace("_", "").isalnum():
        parser.error("NAME must be a plain folder name")
    try:
        print(install(options.name, *options.specs, dependencies=not options.no_deps), flush=True)
    except Exception as error:  # rattler's errors share no base class
        sys.exit(f"cannot install {' '.join(options.specs)}: {error}")
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down


if __name__ == "__main__":
    main()
