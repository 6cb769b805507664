"""LLVM 22 may not wait for the write-back of the L2 cache in a release (llvm-project #178316).

CDNA 2 and later write it back for a release beyond the block. LLVM does not count that among the
accesses under way, and drops the wait if it knows of no other. A wait that is asked for stays.
"""

from __future__ import annotations

from ptxc.targets import Target
from ptxc.toolchain.text import Function, Instruction

_WAIT = "  call void @llvm.amdgcn.s.waitcnt(i32 3952)"  # vmcnt(0), and no other counter


def guard(function: Function, target: Target) -> None:
    if target.generation != 9 or target.matrix_unit in ("", "mfma908"):
        return
    if not function.may_contain(" release", " acq_rel", " seq_cst"):
        return
    for each in function.find("fence", "atomicrmw", "cmpxchg", "store"):
        scope, ordering = each.synchronisation
        if scope in ("agent", "") and ordering in ("release", "acq_rel", "seq_cst"):
            function.place(each, Instruction(f'  fence syncscope("{scope}") release'))
            function.place(each, Instruction(_WAIT))
