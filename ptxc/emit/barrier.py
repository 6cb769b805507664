"""Barriers of a whole block, on the GPU's one hardware barrier, which ignores ended waves."""

from __future__ import annotations

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.lanes import TRUE, hardware_lane, wave_ballot
from ptxc.emit.values import I32, SHARED, VOID, Value, constant
from ptxc.ir.nodes import Instruction
from ptxc.ir.types import PRED


def synchronise(b: Code, scope: str = "workgroup") -> None:
    b.fence("release", scope)
    b.call("llvm.amdgcn.s.barrier" if scope == "workgroup" else "llvm.amdgcn.wave.barrier", VOID)
    b.fence("acquire", scope)


@lowers("bar", "barrier")
def barrier(b: Builder, op: Instruction) -> Value | None:
    modifiers = op.opcode.modifiers
    if "warp" in modifiers:
        synchronise(b, "wavefront")
    elif "cluster" in modifiers:
        # The cluster is this block. Arriving never blocks, so the wait alone is the barrier.
        if "wait" in modifiers:
            synchronise(b)
    elif "arrive" in modifiers or len(op.operands) > (3 if "red" in modifiers else 1):
        message = "a barrier with a thread count cannot be in a function that is"
        raise op.error(f"{message} recursive or called by address")
    elif "red" in modifiers:
        test = b.read(op.operands[-1], PRED)
        count = b.helper("count.votes", I32, [b.not_(test) if "and" in modifiers else test], _count)
        return (
            count if "popc" in modifiers else b.icmp("eq" if "and" in modifiers else "ne", count, 0)
        )
    else:
        synchronise(b)
    return None


def _count(b: Code, vote: Value) -> Value:
    """The tally is never reset, and so never initialised: the answer is how much it grew."""
    tally = b.variable("tally", SHARED, "internal addrspace(3) global i32 poison")
    before = b.emit(I32, f"freeze {b.emit(I32, f'load volatile i32, {tally}')}")
    synchronise(b)
    votes = b.resize(b.intrinsic("ctpop", wave_ballot(b, vote)), I32)
    first = b.resize(b.intrinsic("cttz", wave_ballot(b, TRUE), TRUE), I32)
    with b.when(b.icmp("eq", hardware_lane(b), first)):
        b.emit(I32, f'atomicrmw add {tally}, {votes} syncscope("workgroup") monotonic')
    synchronise(b)
    return b.sub(b.emit(I32, f"load volatile i32, {tally}"), before)


@lowers("converge")
def converge(b: Builder, op: Instruction) -> None:
    b.call("llvm.amdgcn.wave.barrier", VOID)


@lowers("nanosleep")
def sleep(b: Builder, op: Instruction) -> None:
    # PTX allows any sleep from none to twice the time asked for.
    b.call("llvm.amdgcn.s.sleep", VOID, constant(I32, 1))


@lowers("griddepcontrol")
def order_grids(b: Builder, op: Instruction) -> None:
    """HIP starts a kernel only once the one before it in the stream has ended."""


@lowers("pmevent", "setmaxnreg")
def tuning_hint(b: Builder, op: Instruction) -> None:
    """A profiler's event and a register budget: neither changes a result."""
