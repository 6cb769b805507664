"""Given a block's shape, LLVM takes `%tid.x & m` for uniform if m has no bits that number a lane.

It does not ask whether m is uniform. The fault is in `isAlwaysUniform`, and has no upstream number
yet.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function
from ptxc.toolchain.workarounds.values import hide


def guard(function: Function, target: Target) -> None:
    if "!reqd_work_group_size" not in function.attributes:
        return
    threads = {call.result for call in function.calls("@llvm.amdgcn.workitem.id.x")}
    for masked in function.find("and") if threads else ():
        for thread, mask in (masked.operands, masked.operands[::-1]):
            if thread.value in threads and mask.is_local:
                hide(function, masked, thread)
