"""How PTX parameters and results cross an LLVM call."""

from __future__ import annotations

from collections.abc import Sequence

from ptxc.emit.code import Code
from ptxc.emit.values import I32, I64, VOID, Value, constant
from ptxc.ir.nodes import Register, Variable


def passed_as(item: Register | Variable) -> str:
    """It depends on the size alone, so that an indirect call agrees with its callee."""
    size = item.type.size if isinstance(item, Register) else item.size
    if size <= 8:
        return I32 if size <= 4 else I64
    return f"[{(size + 3) // 4} x i32]"


def returned_as(results: Sequence[Register | Variable]) -> str:
    types = [passed_as(result) for result in results]
    return "{ " + ", ".join(types) + " }" if len(types) > 1 else types[0] if types else VOID


def frame_size(variable: Variable) -> int:
    """A parameter moves in whole words."""
    return (variable.size + 3) // 4 * 4


def to_passed(b: Code, value: Value, type: str) -> Value:
    if type[0] != "[":
        return b.cast(value, type)
    return aggregate(b, type, b.split(value, I32))


def from_passed(b: Code, value: Value) -> Value:
    if value.type[0] != "[":
        return value
    count = int(value.type[1:].split()[0])
    return b.pack([b.emit(I32, f"extractvalue {value}, {k}") for k in range(count)])


def aggregate(b: Code, type: str, members: Sequence[Value]) -> Value:
    result = Value(type, "poison")
    for index, member in enumerate(members):
        result = b.emit(type, f"insertvalue {result}, {member}, {index}")
    return result


def load_frame(b: Code, variable: Variable, address: Value) -> Value:
    type = passed_as(variable)
    if not variable.size:
        return constant(type, 0)
    # Padding was never written, and must not make the rest of its word undefined.
    return b.emit(type, f"freeze {b.load(type, address, 4)}")
