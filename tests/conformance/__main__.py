"""Run conformance cases in the simulator, or on the GPU whose library PTXC_HIP_LIBRARY names."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

import ptxc
from ptxc.conformance import exclusions
from ptxc.targets import parse_target
from tests.conformance import cases, runner
from tests.conformance.cases import Case


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tests.conformance", description=__doc__)
    many = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("--arch", **many, help="default: the simulator's six targets, or the GPU's")
    suites = ", ".join(cases.suite_names())
    add("--suite", **many, help=f"{suites} or a .zip; default: all but {cases.LONG_SUITE}")
    add("--group", **many, help=f"default: all but {cases.UNPROMISED_GROUP}")
    add("-k", **many, metavar="TEXT", help="only cases whose name contains one of these")
    add("--every", type=int, default=1, metavar="N", help="only every Nth of the chosen cases")
    add("--spread", action="store_true", help="run each case on one target of each wave size")
    add("--seed", **many, type=int, help="the simulator's; each case must pass under all")
    add("--jobs", "-j", type=int, default=1)
    add("-O", type=int, default=2, choices=range(4), dest="opt_level")
    add("--cooperative", default="auto", choices=("auto", "always"), help="as for ptxc compile")
    add("--lds", type=int, metavar="BYTES", help="keep shared memory past this in device memory")
    add("--check-races", action="store_true", help="in the simulator, fail a case with a race")
    add("--timeout", type=float, default=runner.SECONDS_PER_CASE, metavar="SECONDS")
    add("--brief", action="store_true", help="one line for each failure")
    add("--list", action="store_true", help="name the chosen cases and run nothing")
    add("--save", type=Path, metavar="FOLDER", help="write the PTX of each that fails or is listed")
    return parser


def _chosen(options: argparse.Namespace) -> list[Case]:
    wants_long = cases.LONG_SUITE in (options.group or ())  # its one group has its name
    usual = [name for name in cases.suite_names() if wants_long or name != cases.LONG_SUITE]
    return [
        case
        for name in options.suite or usual
        for case in cases.suite(name)
        if (case.group in options.group if options.group else case.group != cases.UNPROMISED_GROUP)
        and (not options.k or any(text in case.name for text in options.k))
        and (options.lds is None or ".shared" in case.ptx)
        and not (options.check_races and case.name in cases.RACY_CASES)
    ]


def _save(case: Case, folder: Path | None) -> None:
    if folder and case.ptx:
        folder.mkdir(parents=True, exist_ok=True)
        name = re.sub(r"[^\w.+-]+", "_", case.name).strip("._")[:200]
        (folder / f"{name}.ptx").write_text(case.ptx)


def _spread(chosen: list[Case], arch: str, targets: Sequence[str]) -> list[Case]:
    """Targets of one wave size take the cases in turn."""
    size = parse_target(arch).wave_size
    alike = [other for other in targets if parse_target(other).wave_size == size]
    return chosen[alike.index(arch) :: len(alike)]


def _passes(arch: str, chosen: list[Case], options: argparse.Namespace) -> bool:
    chosen = [case for case in chosen if case.arch in ("", arch)][:: options.every]
    failed: Counter[str] = Counter()
    settings = {"jobs": options.jobs, "seconds": options.timeout, "opt_level": options.opt_level}
    settings |= {"cooperative": options.cooperative, "lds": options.lds}
    with runner.Runner(arch, options.seed or [1], **settings) as running:
        for result in running.run(chosen):
            if result.problem:
                failed[result.case.group] += 1
                first, *rest = result.problem.splitlines()
                details = "" if options.brief else indent("".join(f"\n{s}" for s in rest), "    ")
                print(f"{arch} {result.case.name}: {first}{details}", flush=True)
                _save(result.case, options.save)
    summary = f"{arch}: {len(chosen) - failed.total()} of {len(chosen)} pass"
    print(f"{summary}; failures by group: {dict(failed)}" if failed else summary, flush=True)
    return not failed


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if min(options.every, options.jobs) < 1:
        parser.error("--every and --jobs must be at least 1")
    try:
        chosen = _chosen(options)
        targets = options.arch or runner.default_targets()
        for arch in targets:
            parse_target(arch)
    except (ValueError, cases.NotASuite) as error:
        parser.error(str(error))
    if options.list and chosen:
        for case in chosen[:: options.every]:
            print(f"{case.group}\t{case.name}")
            _save(case, options.save)
        return 0
    if not targets:
        parser.error("found no AMD GPU; name its target with --arch")
    if not any(case.arch in ("", *targets) for case in chosen):
        parser.error("no case matches")
    if runner.is_simulated() and not runner.SIMULATOR.exists():
        parser.error("the simulator is not built; run `make simulator`")
    if options.check_races:
        if not runner.is_simulated() and not os.environ.get("PTXC_SIM_ARCH"):
            parser.error("--check-races needs a simulated card")
        os.environ["PTXC_SIM_RACES"] = "1"
    try:
        passed = [
            _passes(arch, _spread(chosen, arch, targets) if options.spread else chosen, options)
            for arch in targets
        ]
    except ptxc.ToolchainError as error:
        parser.error(str(error))
    where = "in the simulator" if runner.is_simulated() else f"through {runner.library()}"
    size = (
        f"{len(exclusions.EXCLUSIONS)} entries, {exclusions.count(chosen)} elements of these cases"
    )
    print(f"Ran {where}. The exclusion list has {size}.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
