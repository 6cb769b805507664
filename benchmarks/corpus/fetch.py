"""Download the packages of packages.json and unpack each into FOLDER/<id>/. Nothing is installed.

fetch.py FOLDER [ID...]
"""

from __future__ import annotations

import argparse
import asyncio
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

Package = dict[str, Any]


def packages(ids: list[str]) -> list[Package]:
    """Those named, or all of them; those with the fewest kernels first."""
    listed = json.loads(Path(__file__).with_name("packages.json").read_text())
    known = [package["id"] for package in listed]
    if unknown := set(ids) - set(known):
        sys.exit(f"there is no package {min(unknown)}; choose from {', '.join(known)}")
    chosen = (package for package in listed if package["id"] in (ids or known))
    return sorted(chosen, key=lambda package: package["kernels"])


def binaries(package: Package, root: Path) -> list[Path]:
    return [root / package["id"] / member for member in package["members"]]


def _unpack_conda(package: Package, folder: Path) -> str:
    from rattler import Channel
    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    channel = Channel(os.environ.get("PTXC_CONDA_CHANNEL", "conda-forge"))
    url = f"{channel.base_url}linux-64/{package['file']}"
    download = download_and_extract(Client(), url, folder, bytes.fromhex(package["sha256"]))
    return str(asyncio.run(download)[0].hex())


def _unpack_wheel(package: Package, folder: Path) -> str:
    platforms = [f"--platform={tag}" for tag in package["build"].split("-")[2].split(".")]
    command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(folder.parent)]
    spec = f"{package['name']}=={package['version']}"
    subprocess.run([*command, "--python-version=3.11", *platforms, spec], check=True)
    wheel = folder.parent / package["file"]
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return hashlib.sha256(wheel.read_bytes()).hexdigest()


def fetch(package: Package, root: Path) -> None:
    """The package's folder appears only once its checksum is known to be right."""
    if all(path.exists() for path in binaries(package, root)):
        return
    root.mkdir(parents=True, exist_ok=True)
    unpack = _unpack_conda if package["registry"] == "conda-forge" else _unpack_wheel
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        if unpack(package, Path(scratch, "files").resolve()) != package["sha256"]:
            sys.exit(f"{package['file']}: the checksum differs")
        shutil.rmtree(root / package["id"], ignore_errors=True)
        Path(scratch, "files").rename(root / package["id"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("ids", nargs="*")
    options = parser.parse_args()
    for package in packages(options.ids):
        fetch(package, options.folder)
        print(*binaries(package, options.folder), sep="\n", flush=True)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down


if __name__ == "__main__":
    main()
