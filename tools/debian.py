"""Debian's newest packages, with no root. The machine's own lists stay as they are."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def _mirror() -> str:
    if chosen := os.environ.get("DEBIAN_MIRROR"):
        return chosen
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    for source in subprocess.check_output(command, text=True).split():
        if source.endswith("/debian/"):
            return source
    sys.exit("apt's sources name no Debian archive: set DEBIAN_MIRROR to one's address")


def private_apt(state: Path) -> list[str]:
    """The start of an apt-get command, with fresh lists of sid and experimental in `state`."""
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
    return apt
