"""Named barriers in shared memory, and the rest of what the cooperative schedule needs.

A barrier is one 64-bit word: the warps that have arrived (bits 0-7), their true and false votes
(8-19, 20-31), the same two for the last completed round (32-43, 44-55), and that round's number
(56-63). A seventeenth word counts the warps that have not exited. A warp arrives as one, as on
NVIDIA's hardware.
"""

from __future__ import annotations

from ptxc.emit.barrier import synchronise
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.lanes import TRUE, ballot, lane, read_lane, wave_ballot
from ptxc.emit.values import I32, I64, SHARED, VOID, Value, constant
from ptxc.ir.nodes import Instruction
from ptxc.ir.types import PRED, U32

_BARRIERS, _ROUND = 16, 56


def _word(b: Code, index: Value) -> Value:
    words = b.variable(
        "barriers", SHARED, "internal addrspace(3) global [17 x i64] poison, align 8"
    )
    return b.offset(words, b.shl(index, 3))


def _living(b: Code) -> Value:
    return _word(b, constant(I32, _BARRIERS))


def _first_lane(b: Code) -> Value:
    return b.intrinsic("cttz", ballot(b, TRUE), TRUE)


def _settle(b: Code, state: Value, threads: Value) -> Value:
    """The state after the round has ended, if it is complete. 0 threads means the whole block."""
    living = b.load_atomic(I32, _living(b), "acquire")
    expected = b.select(b.icmp("eq", threads, 0), living, b.lshr(b.add(threads, 31), 5))
    complete = b.icmp("uge", b.and_(b.resize(state, I32), 0xFF), expected)
    next_round = b.shl(b.add(b.lshr(state, _ROUND), 1), _ROUND)
    return b.select(complete, b.or_(b.shl(b.and_(state, 0xFFFFFF00), 24), next_round), state)


@lowers("named", when=lambda opcode: "init" in opcode.modifiers)
def initialise(b: Builder, op: Instruction) -> None:
    for index in range(_BARRIERS):
        b.store(constant(I64, 0), _word(b, constant(I32, index)))
    b.store(b.lshr(b.add(b.read(op.operands[0], U32), 31), 5), _living(b))
    synchronise(b)


@lowers("named", when=lambda opcode: "leave" in opcode.modifiers)
def leave(b: Builder, op: Instruction) -> None:
    one = b.resize(b.icmp("eq", lane(b), _first_lane(b)), I32)
    b.emit(I32, f'atomicrmw sub {b.accessed(_living(b))}, {one} syncscope("workgroup") release')


@lowers("named", when=lambda opcode: "arrive" in opcode.modifiers)
def arrive(b: Builder, op: Instruction) -> Value:
    """`round, barrier, threads, vote`"""
    index, threads = (b.read(operand, U32) for operand in op.operands[1:3])
    return b.helper("barrier.arrive", I32, (index, threads, b.read(op.operands[3], PRED)), _arrive)


def _arrive(b: Code, index: Value, threads: Value, vote: Value) -> Value:
    word, first = _word(b, b.and_(index, _BARRIERS - 1)), _first_lane(b)
    yes, no = (b.intrinsic("ctpop", ballot(b, test)) for test in (vote, b.not_(vote)))
    arrival = b.resize(b.or_(b.or_(b.shl(yes, 8), b.shl(no, 20)), 1), I64)
    joined = b.cell(constant(I32, 0))
    with b.when(b.icmp("eq", lane(b), first)), b.loop() as leave_if:
        old = b.load_atomic(I64, word, "monotonic")
        b.store(b.resize(b.lshr(old, _ROUND), I32), joined)
        leave_if(b.swap_if(word, old, _settle(b, b.add(old, arrival), threads)))
    return read_lane(b, b.load(I32, joined), first)


@lowers("named", when=lambda opcode: "poll" in opcode.modifiers)
def poll(b: Builder, op: Instruction) -> None:
    """`{passed, true votes, false votes}, barrier, threads, round`"""
    state = b.helper("barrier.poll", I64, b.operands(op, U32), _poll)
    current, yes, no = (b.resize(b.lshr(state, start), I32) for start in (_ROUND, 32, 44))
    passed = b.icmp("ne", current, b.read(op.operands[3], U32))
    b.write_all(op.operands[0], [passed, b.and_(yes, 0xFFF), b.and_(no, 0xFFF)])


def _poll(b: Code, index: Value, threads: Value, joined: Value) -> Value:
    word = _word(b, b.and_(index, _BARRIERS - 1))
    old = b.load_atomic(I64, word, "monotonic")
    settled = _settle(b, old, threads)
    # The warp that was still expected may have exited instead.
    waiting = b.icmp("eq", b.resize(b.lshr(old, _ROUND), I32), joined)
    with b.when(b.and_(waiting, b.icmp("ne", settled, old))):
        b.swap_if(word, old, settled)
    b.call("llvm.amdgcn.wave.barrier", VOID)
    return b.load_atomic(I64, word, "acquire")


@lowers("wave")
def any_in_wave(b: Builder, op: Instruction) -> Value:
    return b.icmp("ne", wave_ballot(b, b.read(op.operands[1], PRED)), 0)
