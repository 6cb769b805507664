"""Unpack ROCm 7 from Debian's packages into build/tools/rocm, with no root.

apt checks their signatures, and keeps its lists in that folder, so the machine's own stay as
they are. DEBIAN_MIRROR names the archive where the machine's apt sources do not.
"""

import fcntl
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from tests.rocm import older_glibc
from tools.debian import KEYRING, private_apt

ROCM = Path(__file__).resolve().parents[2] / "build" / "tools" / "rocm"
LIBRARIES = "amdhip64 hipblas rocblas hipblaslt hipfft hiprand hipsparse hipsolver miopen rccl"
PACKAGES = ["libamdhip64-7", *(f"lib{name}-dev" for name in LIBRARIES.split())]
# The machine's own serve for these: its loader needs the first, and its shell the last.
LEFT_OUT = ("libc6_", "libc-gconv", "libtinfo6_")


def _download(state: Path) -> list[Path]:
    install = ["install", "--download-only", "--no-install-recommends", "-t", "experimental"]
    subprocess.run([*private_apt(state), *install, *PACKAGES], check=True)
    return sorted((state / "archives").glob("*.deb"))


def _install(glibc: tuple[int, ...]) -> None:
    print("Downloading ROCm 7 (2.1 GB, and 5 GB unpacked)", flush=True)
    shutil.rmtree(ROCM, ignore_errors=True)
    packages = [deb for deb in _download(ROCM / "apt") if not deb.name.startswith(LEFT_OUT)]
    (ROCM / "packages.txt").write_text("".join(f"{deb.stem}\n" for deb in packages))
    (ROCM / "lib").symlink_to("usr/lib/x86_64-linux-gnu")
    (ROCM / "include").symlink_to("usr/include")
    for deb in sorted(packages, key=lambda deb: deb.stat().st_size):
        subprocess.run(["dpkg-deb", "--extract", deb, ROCM], check=True)
    shutil.rmtree(ROCM / "apt")
    for library in (ROCM / "lib").glob("*.so*"):
        if library.name.startswith("libhsa-runtime64."):
            library.unlink()  # the simulator takes its place
        elif not library.is_symlink():
            older_glibc.adapt(library, glibc)


def main() -> None:
    glibc = tuple(int(part) for part in platform.libc_ver()[1].split(".") if part)
    if glibc < older_glibc.OLDEST:
        sys.exit("Debian's ROCm needs glibc 2.36 or later")
    if not (shutil.which("apt-get") and KEYRING.exists()):
        sys.exit("this needs apt and the package debian-archive-keyring")
    ROCM.parent.mkdir(parents=True, exist_ok=True)
    with ROCM.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (ROCM / "installed").exists():
            try:
                _install(glibc)
            except subprocess.CalledProcessError as error:
                sys.exit(f"cannot fetch ROCm: {error.cmd[0]} failed")
            (ROCM / "installed").touch()


if __name__ == "__main__":
    main()
