"""`mbarrier`: a phase barrier in 64 bits of shared memory, whose layout PTX leaves opaque.

Bits 0-19 count pending arrivals, 20-39 expected ones, 40-62 pending bytes (signed, since a
transfer may complete before it is expected), and bit 63 is the phase. The state that an arrival
returns is the word as it was before.
"""

from __future__ import annotations

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.values import I1, I32, I64, SHARED, Value, constant
from ptxc.ir.nodes import Instruction, Operand, Pair
from ptxc.ir.types import B64, U32

_COUNT, _BYTES, _PHASE = (1 << 20) - 1, (1 << 23) - 1, 1 << 63
_NONE = constant(I32, 0)


def locate(b: Builder, operand: Operand, space: str) -> Value:
    pointer = b.pointer(operand, space)
    return pointer if space else b.convert("addrspacecast", pointer, SHARED)


def change(
    b: Code,
    barrier: Value,
    arrivals: Value = _NONE,
    dropped: Value = _NONE,
    expected: Value = _NONE,
) -> Value:
    """Count arrivals, drop participants and expect bytes (or, if negative, complete them)."""
    return b.helper("mbarrier.change", I64, (barrier, arrivals, dropped, expected), _change)


def _change(b: Code, barrier: Value, arrivals: Value, dropped: Value, bytes_: Value) -> Value:
    arrivals, dropped, bytes_ = (b.resize(v, I64, True) for v in (arrivals, dropped, bytes_))
    with b.loop() as leave_if:
        old = b.load_atomic(I64, barrier, "monotonic")
        pending = b.and_(b.sub(old, arrivals), _COUNT)
        expected = b.and_(b.sub(b.lshr(old, 20), dropped), _COUNT)
        in_flight = b.and_(b.add(b.lshr(old, 40), bytes_), _BYTES)
        phase = b.and_(old, _PHASE)
        completes = b.icmp("eq", b.or_(pending, in_flight), 0)
        waiting = b.or_(b.or_(pending, b.shl(in_flight, 40)), phase)
        new = b.select(completes, b.or_(expected, b.xor(phase, _PHASE)), waiting)
        leave_if(b.swap_if(barrier, old, b.or_(new, b.shl(expected, 20))))
    return old


@lowers("mbarrier")
def mbarrier(b: Builder, op: Instruction) -> None:
    action, modifiers = op.opcode.words[0], op.opcode.modifiers
    if action == "pending_count":
        b.write(op.operands[0], b.and_(b.resize(b.read(op.operands[1], B64), I32), _COUNT))
        return
    barrier = locate(b, op.operands[op.results], op.opcode.space)
    rest = op.operands[op.results + 1 :]
    match action:
        case "init":
            count = b.resize(b.read(rest[0], U32), I64)
            b.store(b.or_(count, b.shl(count, 20)), barrier)
        case "inval":
            pass  # the memory is the program's again, and holds nothing that it may rely on
        case "expect_tx" | "complete_tx":
            count = b.read(rest[0], U32)
            change(b, barrier, expected=count if action == "expect_tx" else b.sub(0, count))
        case "arrive" | "arrive_drop":
            count, expected = b.read(rest[0], U32) if rest else constant(I32, 1), _NONE
            if "expect_tx" in modifiers:
                count, expected = constant(I32, 1), count
            state = change(b, barrier, count, count if action == "arrive_drop" else _NONE, expected)
            if op.results:
                b.write(op.operands[0], state)
        case "test_wait" | "try_wait" if not isinstance(op.operands[0], Pair):
            if "parity" in modifiers:
                phase = b.resize(b.read(rest[0], U32), I1)
            else:
                phase = b.icmp("slt", b.read(rest[0], B64), 0)
            now = b.icmp("slt", b.load_atomic(I64, barrier, "acquire"), 0)
            b.write(op.operands[0], b.xor(now, phase))
        case _:
            raise op.error(f"{op.opcode.spelling} is not supported")
