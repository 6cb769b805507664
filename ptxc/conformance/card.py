"""Try this machine's card as a program would: through the stub, which the environment has set."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ptxc.conformance.batches import batches, compiled
from ptxc.conformance.cases import Case
from ptxc.conformance.cuda import Cuda
from ptxc.conformance.judge import verdict
from ptxc.conformance.worker import Outcome, Worker
from ptxc.store import Store

SHIPPED = Path(__file__).with_name("card.zip")
_TRIAL_SECONDS, _CASE_SECONDS = 300, 60
_MOST_STOPS = 5  # launches in a row that fault or hang, after which the card is taken for lost


class CannotRun(Exception):
    pass


class Card(NamedTuple):
    target: str
    name: str
    has_atomics: bool  # across PCIe
    hip: str


def first_card() -> Card:
    """Runs the trial program, from an empty store, so its kernel is compiled as on any miss."""
    with tempfile.TemporaryDirectory(prefix="ptxc-trial-") as folder:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", "ptxc.conformance.trial"],
                env=os.environ | {"PTXC_STORE": folder, "PTXC_NO_JIT": ""},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_TRIAL_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise CannotRun(f"a trial program still ran after {_TRIAL_SECONDS} s") from error
        entries = Store(Path(folder)).entries()
    # HIP writes its own log to standard output too.
    facts = [line for line in done.stdout.splitlines() if line.startswith('{"name"')]
    if done.returncode or not facts or not entries:
        raise CannotRun(done.stderr.strip() or f"a trial program ended with {done.returncode}")
    return Card(entries[0].target, **json.loads(facts[0]))


def problems(cases: Sequence[Case], target: str) -> Iterator[tuple[Case, str]]:
    """Each case with what is wrong, if anything is. It ends early if the card is lost."""
    stops = 0
    with Worker(Cuda, {}, _CASE_SECONDS) as worker:
        for batch in batches(cases):
            for case, made in zip(batch, compiled(batch, target), strict=True):
                if isinstance(made, str):
                    yield case, made
                    continue
                outcome = worker.launch(made)
                yield case, _problem(case, outcome)
                stops = stops + 1 if outcome.error else 0
                if stops == _MOST_STOPS:
                    return


def _problem(case: Case, outcome: Outcome) -> str:
    """With what the stub said meanwhile, which may be the reason."""
    problem = verdict(case, outcome)
    said = [line for line in outcome.printed.splitlines() if line.startswith("ptxc: ")]
    return problem and "\n".join([problem, *(line for line in said if line not in problem)])
