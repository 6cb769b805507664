"""Estimate how many kernels of a folder of PTX spill vector registers, from a seeded sample.

Long kernels spill, so a kernel's chance of being drawn grows with its length, and each that
spills stands for the inverse of its chance.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from random import Random

from ptxc.diagnostics import demangle
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job
from ptxc.driver.sources import outline_of
from ptxc.targets import parse_target

_NAME_WIDTH = 90


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arch", type=parse_target, default="gfx1100")
    parser.add_argument("--share", type=float, default=0.02, help="of the kernels; at most 1")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = sorted(options.folder.rglob("*.ptx"))
    if not paths or not 0 < options.share <= 1:
        parser.error("it takes a folder with .ptx files, and a share above 0 and at most 1")
    outlines = [outline_of(path.read_bytes(), str(path)) for path in paths]
    kernels = [(at, each) for at in outlines for each in at.items if each.kind == "kernel"]
    mean = sum(len(each.text) for _, each in kernels) / len(kernels)
    rng, drawn, estimate, variance = Random(options.seed), 0, 0.0, 0.0
    with Compiler(1) as compiler:
        for outline, item in kernels:
            chance = 1 if options.share == 1 else min(options.share * len(item.text) / mean, 1)
            if rng.random() >= chance:
                continue
            job = Job(outline, options.arch, kernels=frozenset([item.name]))
            used = compiler.compile(job).kernels[0].resources
            drawn += 1
            if used and used.vgpr_spills:
                estimate, variance = estimate + 1 / chance, variance + (1 - chance) / chance**2
                name = demangle(item.name)[:_NAME_WIDTH]
                print(f"{used.vgpr_spills:5} spills, for {1 / chance:3.0f}: {name}", flush=True)
    print(f"{estimate:.0f} ± {variance**0.5:.0f} of {len(kernels)} spill, by {drawn} of them")


if __name__ == "__main__":
    main()
