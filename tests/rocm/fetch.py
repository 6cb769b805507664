"""Unpack ROCm 7 from Debian's packages into build/tools/rocm, with no root.

apt checks their signatures, and keeps its lists in that folder, so the machine's own stay as
they are. DEBIAN_MIRROR names the archive where the machine's apt sources do not.
"""

import fcntl
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from tests.rocm import older_glibc

ROCM = Path(__file__).resolve().parents[2] / "build" / "tools" / "rocm"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
LIBRARIES = "amdhip64 hipblas rocblas hipblaslt hipfft hiprand hipsparse hipsolver miopen rccl"
PACKAGES = ["libamdhip64-7", *(f"lib{name}-dev" for name in LIBRARIES.split())]
# The machine's own serve for these: its loader needs the first, and its shell the last.
LEFT_OUT = ("libc6_", "libc-gconv", "libtinfo6_")


def _mirror() -> str:
    if chosen := os.environ.get("DEBIAN_MIRROR"):
        return chosen
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    for source in subprocess.check_output(command, text=True).split():
        if source.endswith("/debian/"):
            return source
    sys.exit("apt's sources name no Debian archive: set DEBIAN_MIRROR to one's address")


def _download(state: Path) -> list[Path]:
    for folder in ("lists/partial", "archives/partial", "none"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    source = f"deb [arch=amd64 signed-by={KEYRING}] {_mirror()}"
    (state / "sources.list").write_text(f"{source} sid main\n{source} experimental main\n")
    # The machine's settings, such as a proxy, hold. Its hooks would change the machine.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (state / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    places = {
        "State": "",
        "State::lists": "lists",
        "State::status": "status",
        "Cache": "",
        "Cache::archives": "archives",
        "Log": "",
        "Etc::sourcelist": "sources.list",
        "Etc::sourceparts": "none",
        "Etc::preferences": "preferences",
        "Etc::preferencesparts": "none",
    }
    apt = ["apt-get", "-qq", "-c", str(state / "apt.conf")]
    apt += [f"-oDir::{name}={state / place}" for name, place in places.items()]
    subprocess.run([*apt, "--error-on=any", "update"], check=True)
    install = ["install", "--download-only", "--no-install-recommends", "-t", "experimental"]
    subprocess.run([*apt, *install, *PACKAGES], check=True)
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
