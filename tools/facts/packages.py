"""The packages that hold the vendors' headers. Only the headers are kept, in build/tools/."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tools.debian import private_apt

ROOT = Path(__file__).resolve().parents[2]
KEPT = ROOT / "build" / "tools" / "headers"


@dataclass(frozen=True)
class Wheel:
    requirement: str

    def include_folder(self) -> Path:
        folder = KEPT / self.requirement.replace("==", "-")
        if not folder.exists():
            KEPT.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=KEPT) as work:
                pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-cache-dir"]
                subprocess.run([*pip, "-d", work, self.requirement], check=True)
                with zipfile.ZipFile(next(Path(work).glob("*.whl"))) as wheel:
                    wheel.extractall(work, [n for n in wheel.namelist() if "/include/" in n])
                next(Path(work).glob("nvidia/*/include")).rename(folder)
        return folder


@dataclass(frozen=True)
class Conda:
    """Packages of conda-forge that can be installed together."""

    name: str
    specs: str

    def include_folder(self) -> Path:
        return _conda(self)


@cache
def _conda(packages: Conda) -> Path:
    name = f"headers-{packages.name}"
    command = [sys.executable, str(ROOT / "tests/tools/conda.py"), "--no-deps", name]
    subprocess.run([*command, *packages.specs.split()], check=True, stdout=subprocess.DEVNULL)
    prefix = KEPT.with_name(name)
    return next(prefix.glob("targets/*/include"), prefix / "include")


@dataclass(frozen=True)
class Debian:
    """ROCm's. Debian keeps no older uploads, so each suite gives whatever it has now."""

    suite: str
    libraries: str

    def include_folder(self) -> Path:
        folder = KEPT / f"debian-{self.suite}"
        if not folder.exists():
            KEPT.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=KEPT) as work:
                packages = [f"lib{name}-dev" for name in self.libraries.split()]
                download = [*private_apt(Path(work, "apt")), "download", "-t", self.suite]
                subprocess.run([*download, *packages], check=True, cwd=work)
                debs = sorted(Path(work).glob("*.deb"))
                for deb in debs:
                    subprocess.run(["dpkg-deb", "--extract", deb, work], check=True)
                include = Path(work, "usr/include")
                (include / "packages.txt").write_text("".join(f"{deb.stem}\n" for deb in debs))
                include.rename(folder)
        return folder


Package = Wheel | Conda | Debian
