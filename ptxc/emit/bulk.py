"""Bulk copies, reductions and fills, and the stores that report to an `mbarrier`.

The issuing thread does the whole of each at once, which is one of the orders that PTX allows. A
cluster is one block, so another block's shared memory is never meant.
"""

from __future__ import annotations

from ptxc.emit import atomic, mbarrier, memory
from ptxc.emit.builder import Builder, lowers
from ptxc.emit.code import Code
from ptxc.emit.values import I1, I8, I32, I64, LLVM_TYPES, VOID, Value, constant
from ptxc.ir.nodes import Address, Instruction
from ptxc.ir.opcode import Opcode
from ptxc.ir.types import B16, TYPES, U32

_CHUNK = "<4 x i32>"
_SIGNALS = "mbarrier::complete_tx::bytes"


def _complete(b: Builder, op: Instruction, size: Value) -> None:
    """Tell the barrier, which is the last address among the operands, that bytes have arrived."""
    address = [operand for operand in op.operands if isinstance(operand, Address)][-1]
    barrier = mbarrier.locate(b, address, "shared" if op.opcode.space == "shared" else "")
    mbarrier.change(b, barrier, expected=b.sub(0, size))


def copy(b: Builder, op: Instruction) -> None:
    """`cp.async.bulk` and `cp.reduce.async.bulk`.

    `.ignore_oob` needs nothing: the bytes out of bounds share a 16-byte chunk with valid ones.
    """
    opcode = op.opcode
    spaces = [word.partition("::")[0] for word in opcode.words]
    to, source = (space for space in spaces if space in ("shared", "global"))
    size = b.read(op.operands[2], U32)
    arguments = (b.pointer(op.operands[0], to), b.pointer(op.operands[1], source), size)
    if "reduce" in opcode.modifiers:
        name = opcode.spelling.replace("::", ".")
        b.helper(name, VOID, arguments, lambda *given: _reduce(opcode, *given))
    elif "cp_mask" in opcode.modifiers:
        mask = b.resize(b.read(op.operands[-1], B16), I32)
        b.helper("copy.masked", VOID, (*arguments, mask), _copy_masked)
    else:
        b.helper(f"copy.{to}.{source}", VOID, arguments, _copy_chunks)
    if _SIGNALS in opcode.modifiers:
        _complete(b, op, size)


def _copy_chunks(b: Code, target: Value, source: Value, size: Value) -> None:
    with b.counting(size, 16) as at:
        b.store(b.load(_CHUNK, b.offset(source, at)), b.offset(target, at))


def _copy_masked(b: Code, target: Value, source: Value, size: Value, mask: Value) -> None:
    with b.counting(size, 1) as at, b.when(b.resize(b.lshr(mask, b.and_(at, 15)), I1)):
        b.store(b.load(I8, b.offset(source, at)), b.offset(target, at))


def _reduce(opcode: Opcode, b: Code, target: Value, source: Value, size: Value) -> None:
    type = opcode.types[0]
    with b.counting(size, type.size) as at:
        value = b.load(LLVM_TYPES[type], b.offset(source, at))
        atomic.update(b, opcode, type, b.offset(target, at), value)


@lowers("st", when=lambda opcode: "bulk" in opcode.modifiers)
def fill(b: Builder, op: Instruction) -> None:
    target = mbarrier.locate(b, op.operands[0], "shared" if op.opcode.space == "shared" else "")
    b.helper("fill", VOID, (target, b.read(op.operands[1], U32)), _fill_with_zeros)


def _fill_with_zeros(b: Code, target: Value, size: Value) -> None:
    with b.counting(size, 8) as at:
        b.store(constant(I64, 0), b.offset(target, at))


@lowers("st", "red", when=lambda opcode: _SIGNALS in opcode.modifiers)
def write_and_signal(b: Builder, op: Instruction) -> None:
    opcode = op.opcode
    (memory.store if opcode.name == "st" else atomic.atomic)(b, op)
    _complete(b, op, constant(I32, opcode.types[0].size * opcode.vector))


@lowers("clusterlaunchcontrol")
def cancel_launch(b: Builder, op: Instruction) -> None:
    """A request to cancel a block may fail, and here each does. The answer is then all zeros."""
    opcode = op.opcode
    if "try_cancel" in opcode.modifiers:
        b.store(constant(_CHUNK, 0), mbarrier.locate(b, op.operands[0], opcode.space))
        _complete(b, op, constant(I32, 16))
        return
    words = b.split(b.read(op.operands[1], TYPES["b128"]), I32)
    if "is_canceled" in opcode.modifiers:
        b.write(op.operands[0], b.icmp("ne", words[3], 0))
    elif opcode.vector == 4:
        b.write_all(op.operands[0], words)
    else:
        axis = next(word[-1] for word in opcode.words if word.startswith("get_first_ctaid"))
        b.write(op.operands[0], words["xyz".index(axis)])
