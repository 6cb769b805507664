"""LLVM adds up a wave's float atomics on one address, and makes one atomic of the total.

That rounds as no order of the atomics would: 64 ones added to 2^24 leave it as it is on NVIDIA's
GPUs (llvm-project #223608). So the address gets an offset that differs between lanes for all that
this pass can tell, and that the next one finds to be zero.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function

_MERGED = ("ptr addrspace(1)", "ptr addrspace(3)")


def guard(function: Function, target: Target) -> None:
    for atomic in function.find("atomicrmw"):
        pointer, value = atomic.operands
        if "fadd" in atomic.keywords and pointer.type in _MERGED and value.type[0] in "fd":
            lane = function.insert(atomic, "i32", "call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)")
            zero = function.insert(atomic, "i32", f"and {lane}, 0")
            moved = function.insert(atomic, pointer.type, f"getelementptr i8, {pointer}, {zero}")
            atomic.become(atomic.text.replace(f"{pointer},", f"{moved},", 1))
