"""Add NVIDIA's releases of the runtime to runtime_stub/audit/layouts.json, and name any
function that the stub lacks. The libraries are kept under build/tools/cudart-releases/."""

import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from ptxc.binaries.region import Region
from ptxc.runtime import layouts
from ptxc.runtime.exports import exported
from ptxc.runtime.static import layout_of
from tests.tools.nvidia import TOOLS

RELEASES = TOOLS / "cudart-releases"
WHEELS = ("nvidia-cuda-runtime-cu11", "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime")
# Before 11.7 there are only whole toolkits, of 600 MB each: one is fetched if the table lacks it.
TOOLKITS = (
    *("11.0.3-h7761cd4_13", "11.1.1-hb139c0e_13", "11.2.2-hc23eb0c_13"),
    *("11.3.1-hb98b00a_13", "11.5.2-hbdc67f6_13", "11.6.2-hfc3e2af_13"),
)
PIP = (sys.executable, "-m", "pip")


def _wheel(spec, work):
    subprocess.run([*PIP, "download", "-q", "--no-deps", "-d", work, spec], check=True)
    with zipfile.ZipFile(next(work.glob("*.whl"))) as wheel:
        wheel.extractall(work)


def _toolkit(build, work):
    from rattler import Channel
    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    url = f"{Channel('conda-forge').base_url}linux-64/cudatoolkit-{build}.conda"
    asyncio.run(download_and_extract(Client(), url, work))


def _fetch(release, unpack, source):
    folder = RELEASES / release
    if not any(folder.glob("libcudart.so*")):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=RELEASES) as work:
            unpack(source, Path(work))
            for path in Path(work).rglob("libcudart*"):
                if not path.is_symlink():
                    shutil.move(path, folder / path.name)
    return folder


def wheel_folders():
    """A folder for each release that has a wheel, with its shared and any static library."""
    for package in WHEELS:
        listed = subprocess.check_output([*PIP, "index", "versions", package], text=True)
        for release in re.search("Available versions: (.*)", listed)[1].split(", "):
            if release.startswith(tuple(f"{major}." for major in layouts.MAJORS)):
                yield _fetch(release, _wheel, f"{package}=={release}")


def main():
    table = layouts.read(layouts.BUILT_IN) if layouts.BUILT_IN.exists() else []
    folders = list(wheel_folders())
    for build in TOOLKITS:
        release = build.partition("-")[0]
        if layouts.version_of(release) not in {each.version for each in table}:
            folders.append(_fetch(release, _toolkit, build))
    for folder in folders:
        library = Region.of_path(next(folder.glob("libcudart.so*")))
        if (layout := layout_of(library, layouts.version_of(folder.name))) not in table:
            print("added", folder.name)
            table.append(layout)
    layouts.BUILT_IN.write_bytes(layouts.to_json(table))
    names = {name for each in table for name, _ in each.head + each.body}
    if lacking := names.difference(exported("libcudart")):
        sys.exit(f"run `make facts`, or add to an `export` statement: {' '.join(sorted(lacking))}")


if __name__ == "__main__":
    main()
