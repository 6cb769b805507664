"""`cp.async`, done by the issuing thread with loads and stores.

A copy's store to shared memory is put off until something could wait for it, or its block ends,
so that the loads of a group are in flight together. Nothing is left for a later wait to do.
"""

from __future__ import annotations

from ptxc.emit import bulk, mbarrier
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.values import GLOBAL, I8, I32, Value, constant, vector_of
from ptxc.ir.nodes import Instruction, Negated, Operand, Register
from ptxc.ir.types import PRED, U32

_MOST_IN_FLIGHT = 8  # each holds up to four registers


@lowers("cp")
def copy(b: Builder, op: Instruction) -> None:
    modifiers = op.opcode.modifiers
    if "commit_group" in modifiers or "prefetch" in modifiers:
        return
    if modifiers & {"wait_group", "wait_all"}:
        b.complete_copies()
    elif "mbarrier" in modifiers:
        b.complete_copies()
        # Without .noinc the arrival cancels a rise of the pending count.
        if "noinc" in modifiers:
            barrier = mbarrier.locate(b, op.operands[0], op.opcode.space)
            mbarrier.change(b, barrier, arrivals=constant(I32, 1))
        else:
            b.fence("release", "workgroup")
    elif "bulk" in modifiers:
        bulk.copy(b, op)
    else:
        _small(b, op)


def _small(b: Builder, op: Instruction) -> None:
    target, source = b.pointer(op.operands[0], "shared"), b.pointer(op.operands[1], "global")
    size = b.read(op.operands[2], U32).constant
    if size not in (4, 8, 16):
        raise op.error("cp.async copies 4, 8 or 16 bytes")
    extra = op.operands[3 : len(op.operands) - ("L2::cache_hint" in op.opcode.modifiers)]
    present = _bytes_present(b, extra[0], size) if extra else constant(I32, size)
    type = vector_of(size // 4, I32)
    if present.constant == size:
        value = b.load(type, source)
    else:
        value = b.helper(
            f"read.{size}", type, (source, present), lambda c, s, n: _read(c, s, n, size)
        )
    if len(b.postponed) == _MOST_IN_FLIGHT:
        b.complete_copies()
    b.postponed.append((value, target, op))


def _bytes_present(b: Builder, operand: Operand, size: int) -> Value:
    if isinstance(operand, Negated) or (isinstance(operand, Register) and operand.type is PRED):
        return b.select(b.read(operand, PRED), 0, size)
    return b.read(operand, U32)


def _read(b: Code, source: Value, present: Value, size: int) -> Value:
    """`present` bytes and then zeros. All or nothing, the usual case, takes no branch."""
    zeros = b.variable("zeros", GLOBAL, "internal addrspace(1) global <4 x i32> zeroinitializer")
    whole = b.icmp("uge", present, size)
    type = vector_of(size // 4, I32)
    result = b.cell(b.load(type, b.select(whole, source, zeros)))
    with b.when(b.icmp("ult", b.sub(present, 1), size - 1)):
        index = b.cell(constant(I32, 0))
        with b.loop() as leave_if:
            at = b.load(I32, index)
            leave_if(b.icmp("eq", at, present))
            byte = b.load(I8, b.offset(source, at))
            so_far = b.cast(b.load(type, result, 4), vector_of(size, I8))
            b.store(b.emit(so_far.type, f"insertelement {so_far}, {byte}, {at}"), result, 4)
            b.store(b.add(at, 1), index)
    return b.load(type, result, 4)
