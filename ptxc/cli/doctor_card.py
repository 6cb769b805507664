"""`ptxc doctor --card`: run the recorded cases that ship with ptxc, and write the report."""

from __future__ import annotations

import contextlib
import os
import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

import click

from ptxc.cli import terminal
from ptxc.conformance import card, cases
from ptxc.conformance.cases import Case
from ptxc.files import write_output

_SETTINGS = ("PTXC_", "ROCM_", "HIP_", "HSA_", "ROCR_", "AMD_", "GPU_", "CUDA_VISIBLE_DEVICES")
_PRIVATE = "PTXC_CONDA_CHANNEL"  # a mirror's address may hold a password


def chosen(texts: Sequence[str]) -> list[Case]:
    """Those whose `group: name` contains one of the texts; all if there is none."""
    shipped = list(cases.load(card.SHIPPED))
    for text in texts:
        if not any(text in _title(case) for case in shipped):
            raise click.UsageError(f"no case has {text!r} in its group or name")
    return [case for case in shipped if any(text in _title(case) for text in texts or [""])]


def machine() -> list[tuple[str, str]]:
    """What a maintainer would ask for first."""
    system = platform.platform()
    with contextlib.suppress(OSError):
        system += f", {platform.freedesktop_os_release()['PRETTY_NAME']}"
    with contextlib.suppress(OSError):  # the kernel's own driver has no version
        system += f", amdgpu {Path('/sys/module/amdgpu/version').read_text().strip()}"
    names = sorted(name for name in os.environ if name.startswith(_SETTINGS) and name != _PRIVATE)
    settings = "\n".join(f"{name}={os.environ[name]}" for name in names)
    return [("system", system), ("settings", settings or "none")]


def run(wanted: Sequence[Case], target: str) -> tuple[bool, str, str]:
    """Whether all passed, a line that says so, and the details for the report."""
    results = []
    with terminal.ProgressBar("cases", len(wanted)) as bar:
        for case, problem in card.problems(wanted, target):
            results.append((case, problem))
            if problem:  # at once, since a bad card may take the machine down with it
                terminal.say(f"{_title(case)}: {problem.splitlines()[0]}")
            bar.advance(1)
    passed = sum(not problem for _, problem in results)
    summary = f"{passed} of {len(wanted)} pass"
    if left := len(wanted) - len(results):
        summary += f"; {left} not run, because the card stopped again and again"
    return passed == len(wanted), summary, "\n".join(_details(wanted, results))


def write_report(path: Path, text: str) -> None:
    """The home folder's name is the user's own."""
    home = os.path.expanduser("~").rstrip("/")
    write_output(path, os.fsencode(text.replace(f"{home}/", "~/") if home else text))


def _title(case: Case) -> str:
    return f"{case.group}: {case.name}"


def _details(wanted: Sequence[Case], results: Sequence[tuple[Case, str]]) -> Iterator[str]:
    passed = Counter(case.group for case, problem in results if not problem)
    for group, count in sorted(Counter(case.group for case in wanted).items()):
        yield f"  {group:<16}{passed[group]} of {count}"
    for case, problem in results:
        if problem:
            yield f"\nFAILED {_title(case)}\n{indent(problem, '  ')}"
