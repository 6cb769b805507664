"""Divide long blocks of matrix products into regions that LLVM's schedulers take one at a time.

Their time grows with the square of a region's length, and in such a block they end with more waits
than the order of the matrix pass gives. Other code may need their freedom to save registers.
"""

from __future__ import annotations

import re
from bisect import bisect_left

from ptxc.toolchain.huge_code import PRODUCT, divisible_span

LONG_BLOCK = 1000  # lines of IR; also the longest region
REGION = 150
# Loads from device memory take long, and must be free to move up and be in flight together.
_AROUND_LOADS = 200

_BLOCK = re.compile(r"(?:^  .*\n)+", re.MULTILINE)
_SLOW_LOAD = re.compile(r" = load [^,]*, ptr (?!addrspace\([35]\))")
_BOUNDARY = "  call void @llvm.amdgcn.sched.barrier(i32 0)\n"  # makes no instruction


def divide_long_blocks(module: str) -> str:
    """`module` is as LLVM prints it."""
    if not PRODUCT.search(module):
        return module
    return _BLOCK.sub(lambda block: _divided(block[0]), module)


def _divided(block: str) -> str:
    if block.count("\n") < LONG_BLOCK or not PRODUCT.search(block):
        return block
    lines = block.splitlines(keepends=True)
    loads = [n for n, line in enumerate(lines) if _SLOW_LOAD.search(line)]
    start, end = divisible_span(lines)
    for n in range(start + REGION, end - REGION // 2):
        near_load = bisect_left(loads, n - _AROUND_LOADS) < bisect_left(loads, n + _AROUND_LOADS)
        if n - start >= (LONG_BLOCK if near_load else REGION):
            lines[n], start = _BOUNDARY + lines[n], n
    return "".join(lines)
