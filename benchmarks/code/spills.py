"""List the kernels of a folder of PTX that spill or use scratch memory where ptxas does not."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from benchmarks.code.compilers import ToolFailed, cached, nvidia
from ptxc.diagnostics import PtxError, ToolchainError, demangle
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job, Kernel, Options
from ptxc.driver.sources import outline_of
from ptxc.targets import Target, TargetError, parse_target

_ENTRY = re.compile(
    r"Function properties for (\S+)\n\s*(\d+) bytes stack frame, (\d+) bytes spill stores.*\n"
    r".*Used (\d+) registers(?:.* (\d+) bytes cumulative stack size)?"
)
_NAME_WIDTH = 90


def without_stack(log: str) -> dict[str, int]:
    """The registers of each kernel to which the output of `ptxas -v` gives no stack."""
    return {
        name: int(registers)
        for name, frame, spills, registers, with_calls in _ENTRY.findall(log)
        if not int(frame) + int(spills) + int(with_calls or 0)
    }


def ptxas_log(path: Path) -> str:
    stated = re.search(rb"^\s*\.target\s+sm_(\d+)([af]?)", path.read_bytes(), re.MULTILINE)
    arch = f"{max(int(stated[1]), 80)}{stated[2].decode()}" if stated else "80"
    command = [nvidia("ptxas"), "-v", f"-arch=sm_{arch}", path.resolve()]
    try:
        return cached(command, [path], log=True).decode()
    except ToolFailed:  # relocatable device code
        return cached([*command, "-c"], [path], log=True).decode()


def uses_scratch(kernel: Kernel) -> bool:
    return bool(kernel.resources and (kernel.resources.scratch or kernel.resources.vgpr_spills))


def report(compiler: Compiler, folder: Path, paths: list[Path], target: Target) -> bool:
    """Print the target's table, and say whether every module could be compared."""
    rows, compiled, refused, in_lanes, complete = [], 0, 0, 0, True
    for path in paths:
        try:
            outline = outline_of(path.read_bytes(), str(path))
            kernels = compiler.compile(Job(outline, target, Options(small_blocks=True))).kernels
            registers = without_stack(ptxas_log(path)) if any(map(uses_scratch, kernels)) else {}
        except (PtxError, ToolFailed, OSError) as error:
            print(f"{path}: {error}", file=sys.stderr)
            complete = False
            continue
        for kernel in kernels:
            used, small = kernel.resources, kernel.small_block
            if used is None:
                refused += 1
                continue
            compiled += 1
            in_lanes += bool(used.sgpr_spills) and not uses_scratch(kernel)
            if uses_scratch(kernel) and kernel.name in registers:
                figures = used.scratch, small.scratch if small else "", used.vgpr_spills, used.vgprs
                name = f"`{demangle(kernel.name)[:_NAME_WIDTH]}`"
                rows.append((*figures, registers[kernel.name], path.relative_to(folder), name))
    print(f"## {target}\n")
    print("| Scratch bytes | In small blocks | VGPR spills | VGPRs | ptxas | Module | Kernel |")
    print("|--:|--:|--:|--:|--:|---|---|")
    for row in sorted(rows, key=lambda row: -row[0]):
        print("|", " | ".join(map(str, row)), "|")
    print(
        f"\n{len(rows)} of {compiled} kernels use scratch where ptxas uses no stack; "
        f"{sum(row[1] != 0 for row in rows)} of them in small blocks too. "
        f"{in_lanes} others spill only SGPRs, into VGPR lanes. {refused} were refused.\n"
    )
    return complete


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.code.spills", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arch", nargs="+", default=["gfx1100", "gfx942"])
    parser.add_argument("-j", "--jobs", type=int)
    options = parser.parse_args()
    paths = sorted(options.folder.rglob("*.ptx"))
    if not paths:
        parser.error(f"there is no .ptx file under {options.folder}")
    try:
        targets = [parse_target(arch) for arch in options.arch]
        with Compiler(options.jobs) as compiler:
            complete = [report(compiler, options.folder, paths, target) for target in targets]
    except (TargetError, ToolchainError) as error:
        sys.exit(str(error))
    sys.exit(0 if all(complete) else "some modules could not be compared")


if __name__ == "__main__":
    main()
