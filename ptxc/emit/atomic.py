"""`atom` and `red`.

Nothing tells LLVM that the memory is the card's own: a CUDA pointer may be to pinned or managed
memory, where some cards' native atomics do nothing. LLVM uses a loop on those cards.
"""

from __future__ import annotations

from ptxc.emit.builder import Builder, items, lowers
from ptxc.emit.memory import ordering, scope
from ptxc.emit.values import GENERIC, Value, vector_of
from ptxc.ir.nodes import Instruction
from ptxc.ir.opcode import Opcode
from ptxc.ir.types import BF16, F32, Type

_OPERATIONS = {
    "and": "and",
    "or": "or",
    "xor": "xor",
    "exch": "xchg",
    "inc": "uinc_wrap",
    "dec": "udec_wrap",
    "add": "add",
    "min": "min",
    "max": "max",
}


@lowers("atom", "red")
def atomic(b: Builder, op: Instruction) -> None:
    opcode = op.opcode
    type = opcode.types[0]
    if type.bits > 64:
        message = "AMD GPUs have no 128-bit atomic operation"
        raise op.error(message, "build for sm_89 or lower, where CUDA has none either")
    pointer = b.pointer(op.operands[op.results], opcode.space)
    operand = op.operands[op.results + 1]
    if "cas" in opcode.modifiers:
        order = ordering(opcode)
        failing = {"release": "monotonic", "acq_rel": "acquire"}.get(order, order)
        expected, new = b.read(operand, type), b.read(op.operands[3], type)
        tail = f'syncscope("{scope(opcode)}") {order} {failing}{_never_local(pointer)}'
        pair = b.emit(f"{{ {new.type}, i1 }}", f"cmpxchg {pointer}, {expected}, {new} {tail}")
        b.write(op.operands[0], b.emit(new.type, f"extractvalue {pair}, 0"))
        return
    # A vector is atomic element by element.
    olds = [
        update(b, opcode, type, b.offset(pointer, index * type.size), b.read(source, type))
        for index, source in enumerate(items(operand))
    ]
    if op.results:
        b.write_all(op.operands[0], olds, type.kind == "s")


def update(b: Builder, opcode: Opcode, type: Type, pointer: Value, value: Value) -> Value:
    """Apply the opcode's operation to one element in memory, and return what was there."""
    operation, notes = _OPERATIONS[opcode.which(*_OPERATIONS)], _never_local(pointer)
    if type.kind == "f":
        operation = f"f{operation}"
        if type.element is BF16:
            value = b.cast(value, vector_of(type.lanes, "bfloat"))
        elif type is F32 and opcode.space != "shared":
            # NVIDIA flushes subnormals in global memory, so either mode will do.
            notes += ", !amdgpu.ignore.denormal.mode !{}"
    elif operation in ("min", "max") and type.kind != "s":
        operation = f"u{operation}"
    tail = f'syncscope("{scope(opcode)}") {ordering(opcode)}{notes}'
    return b.emit(value.type, f"atomicrmw {operation} {pointer}, {value} {tail}")


def _never_local(pointer: Value) -> str:
    return ", !noalias.addrspace !{i32 5, i32 6}" if pointer.type == GENERIC else ""
