"""Hold ptxc to released packages that fetch.py has unpacked, and print a table of each.

`inspect` checks the counts of packages.json, and `extract` against cuobjdump. `precompile` compiles
every kernel, twice, and checks that only those are refused which no AMD GPU can run.
"""

from __future__ import annotations

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from fetch import Package, binaries, packages

TARGETS = ("gfx1100", "gfx942")
MEMORY_LIMIT = 2 << 30
OUT_OF_REACH = re.compile(
    r"tcgen05|im2col|cluster|multimem|static shared memory|cuda(?:CDP2|Launch|GetParameter)"
)
problems: list[str] = []


def ptxc(*arguments: object) -> tuple[subprocess.CompletedProcess[str], float]:
    """With the CPU time of the command and its workers."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, command = spent(), [sys.executable, "-m", "ptxc", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True), spent() - start


def check(package: Package, holds: object, problem: str) -> None:
    if not holds:
        problems.append(f"{package['id']}: {problem}")
        print(problems[-1], file=sys.stderr, flush=True)


def row(*cells: object) -> None:
    print(
        "|", " | ".join(f"{c:,}" if isinstance(c, int) else str(c) for c in cells), "|", flush=True
    )


def header(*names: str) -> None:
    row(*names)
    print("|---" * len(names) + "|")


def statements(path: Path) -> int:
    """A digest of the text without comments and spacing, which cuobjdump does not keep."""
    return hash(b" ".join(re.sub(rb"//[^\n]*", b"", path.read_bytes()).rstrip(b"\0").split()))


def against_cuobjdump(package: Package, inputs: list[Path], cuobjdump: Path) -> str:
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        check(package, not ptxc("extract", *inputs, "-o", ours)[0].returncode, "extract failed")
        command = [
            cuobjdump.resolve(),
            "-all",
            "-xptx",
            "all",
            *(each.resolve() for each in inputs),
        ]
        failed = subprocess.run(command, cwd=theirs, capture_output=True).returncode
        if failed or not any(Path(theirs).iterdir()):
            return "cuobjdump cannot read it"
        extracted = list(Path(ours).iterdir())
        targets = {path.suffixes[-2] for path in extracted}
        dumped = (path for path in Path(theirs).iterdir() if path.suffixes[-2] in targets)
        same = set(map(statements, extracted)) == set(map(statements, dumped))
    check(package, same, "extract and cuobjdump differ")
    return "same" if same else "differs"


def inspect(package: Package, options: argparse.Namespace) -> None:
    inputs = binaries(package, options.folder)
    result, seconds = ptxc("inspect", *inputs, "--json", "--arch", TARGETS[0])
    found = json.loads(result.stdout)
    counts = (len(found["modules"]), found["kernels"])
    check(package, counts == (package["distinct_modules"], package["kernels"]), f"found {counts}")
    check(package, not found["errors"], result.stderr)
    runtime = "static" if found["static_runtime"] else "shared"
    verdict = against_cuobjdump(package, inputs, options.cuobjdump)
    checked, refused = found["checked_kernels"], found["refused_kernels"]
    row(package["id"], *counts, runtime, checked, refused, f"{seconds:.1f}", verdict)


def precompile_once(
    package: Package, options: argparse.Namespace, target: str, name: str
) -> tuple[dict[str, Any], float]:
    report = options.output / f"{package['id']}.{target}.{name}.json"
    report.unlink(missing_ok=True)
    flags = [
        "--arch",
        target,
        "--store",
        options.output / "store",
        "--report",
        report,
        "--no-cache",
    ]
    flags += ["-j", options.jobs] if options.jobs else []
    result, seconds = ptxc("precompile", *binaries(package, options.folder), *flags)
    if not report.exists():
        sys.exit(f"{package['id']}: precompile failed:\n{result.stderr}")
    return json.loads(report.read_text()), seconds


def precompile(package: Package, options: argparse.Namespace) -> None:
    for target in options.arch or TARGETS:
        report, seconds = precompile_once(package, options, target, "first")
        _, again = precompile_once(package, options, target, "second")
        refused = [kernel for kernel in report["kernels"] if kernel["status"] == "refused"]
        wrongly = [
            kernel["reason"] for kernel in refused if not OUT_OF_REACH.search(kernel["reason"])
        ]
        for reason in sorted(set(wrongly)):
            check(package, False, f"{wrongly.count(reason)} refused for {target}: {reason}")
        statuses = [module["status"] for module in report["modules"]]
        check(package, "failed" not in statuses and not report["errors"], "a module failed")
        check(package, len(report["kernels"]) == package["kernels"], "kernels are missing")
        check(package, report["peak_memory"] <= MEMORY_LIMIT, "a process passed 2 GiB")
        resumed = " (resumed)" if "present" in statuses else ""
        counts = (len(report["kernels"]) - len(refused), len(refused))
        memory = report["peak_memory"] >> 20
        row(package["id"], target, *counts, f"{seconds:,.0f}{resumed}", f"{again:.1f}", memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("inspect", "precompile"))
    parser.add_argument("folder", type=Path, help="where fetch.py put the packages")
    parser.add_argument("ids", nargs="*")
    parser.add_argument("--output", type=Path, default=Path("build/corpus-run"))
    parser.add_argument(
        "--cuobjdump", type=Path, default=Path("build/tools/cuobjdump/bin/cuobjdump")
    )
    parser.add_argument("--arch", action="append")
    parser.add_argument("-j", "--jobs", type=int)
    options = parser.parse_args()
    if options.step == "inspect":
        header(
            "Package", "Modules", "Kernels", "Runtime", "Checked", "Refused", "CPU s", "`extract`"
        )
    else:
        options.output.mkdir(parents=True, exist_ok=True)
        header("Package", "Target", "Compiled", "Refused", "CPU s", "Second run, CPU s", "Peak MiB")
    for package in packages(options.ids):
        (inspect if options.step == "inspect" else precompile)(package, options)
    sys.exit(f"{len(problems)} checks failed" if problems else 0)


if __name__ == "__main__":
    main()
