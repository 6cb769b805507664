"""Run generated suites on an NVIDIA GPU and store what it computes.

A case is dropped, with its reason, if the driver rejects it, if it faults or hangs, or if three
runs disagree. Cases of one name are builds of one source: the first is kept if all of them agree.
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from ptxc.conformance.cuda import Cuda
from ptxc.conformance.worker import Outcome, Worker
from tests.conformance import cases
from tests.conformance.cases import Case

SECONDS_PER_LAUNCH = 15
RUNS = 3


def recorded(case: Case, launch: Callable[[Case], Outcome]) -> Case | str:
    """The case with its expected outputs, or why it has none."""
    seen = set()
    for _ in range(RUNS):
        outcome = launch(case)
        if case.aborts and not outcome.aborted:
            return f"did not abort: {outcome.error}"
        if outcome.error and not case.aborts:
            return f"{outcome.error} {outcome.printed}".strip()
        args = case.args
        if not case.aborts:
            args = tuple(
                arg if arg.expected is None else replace(arg, expected=data)
                for arg, data in zip(args, outcome.after, strict=True)
            )
        lines = "".join(sorted(outcome.printed.splitlines(keepends=True)))
        seen.add(replace(case, args=args, printed=None if case.printed is None else lines))
    return seen.pop() if len(seen) == 1 else "runs disagree"


def agreed(builds: Sequence[Case | str]) -> Case | str:
    """The first of one source's recorded builds, or why it cannot be trusted."""
    if problem := next((build for build in builds if isinstance(build, str)), ""):
        return problem
    return builds[0] if len({build.args for build in builds}) == 1 else "builds disagree"


def record(sources: Sequence[Path], folder: Path, jobs: int) -> None:
    idle: SimpleQueue[Worker] = SimpleQueue()

    def record_one(case: Case) -> Case | str:
        worker = idle.get()
        try:
            return recorded(case, worker.launch)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(jobs):
            idle.put(stack.enter_context(Worker(Cuda, {}, SECONDS_PER_LAUNCH)))
        threads = stack.enter_context(ThreadPoolExecutor(jobs))
        for source in sources:
            given, suite, kept = list(cases.load(source)), defaultdict(list), []
            for case, result in zip(given, threads.map(record_one, given), strict=True):
                suite[case.name].append(result)
            for name, builds in suite.items():
                if isinstance(result := agreed(builds), str):
                    print(f"dropped {name}: {result}", flush=True)
                else:
                    kept.append(result)
            cases.save(folder / source.name, kept)
            print(f"{source.name}: {len(kept)} of {len(suite)} recorded", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, metavar="SUITE.zip")
    parser.add_argument("--output-dir", type=Path, default=cases.FOLDER)
    parser.add_argument("--jobs", type=int, default=8)
    options = parser.parse_args()
    options.output_dir.mkdir(parents=True, exist_ok=True)
    record(options.sources, options.output_dir, options.jobs)


if __name__ == "__main__":
    main()
