"""Compile vector_add.ptx for two GPUs, and print what each kernel uses."""

from pathlib import Path

import ptxc

source = Path(__file__).with_name("vector_add.ptx")
for arch in ("gfx1100", "gfx942"):
    code = ptxc.compile(source, arch=arch)
    for kernel in code.kernels.values():
        print(f"{arch}: {kernel.name} uses {kernel.vgprs} vector registers; {len(code)} bytes")
