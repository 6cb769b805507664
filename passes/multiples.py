"""Which integers are always multiples of a warp's 32 lanes, such as a count rounded down to one."""

from __future__ import annotations

from ptxc.ir.nodes import Function, Immediate, Instruction, Operand, Register
from ptxc.ir.registers import Definitions, constant

_BITS = 5
_MOST_REGISTERS = 100  # that one question may look at
# For these the result is a multiple if that many of the first operands all are.
_SOURCES = {
    **dict.fromkeys(("mov", "cvt", "neg", "shl"), 1),
    **dict.fromkeys(("add", "sub", "or", "xor", "min", "max", "selp"), 2),
}


class WarpMultiples:
    """A container of operands. `trusting` assumes that a block's rows are whole warps."""

    def __init__(self, function: Function, defined: Definitions, trusting: bool) -> None:
        self._parameters, self._defined, self._trusting = function.parameters, defined, trusting
        self._assumed: set[Register] = set()
        self._left = 0

    def __contains__(self, operand: Operand) -> bool:
        self._left = _MOST_REGISTERS
        return self._holds(operand)

    def _holds(self, operand: Operand) -> bool:
        """A register that is met again on the way to its own definition is one by induction."""
        if type(operand) is Immediate:
            return isinstance(operand.value, int) and operand.value % (1 << _BITS) == 0
        if type(operand) is not Register or operand in self._parameters or not self._left:
            return False
        if operand in self._assumed:
            return True
        self._left -= 1
        self._assumed.add(operand)
        holds = all(map(self._gives, self._defined.get(operand, ())))
        self._assumed.remove(operand)
        return holds

    def _gives(self, op: Instruction) -> bool:
        name, (result, *sources) = op.opcode.name, op.operands
        if name == "sreg":
            return self._trusting and op.opcode.words == ("ntid", "x")
        plain = type(result) is Register and op.opcode.modifiers <= {"lo", "wide"}
        if not plain or any(type.kind == "f" or type.lanes > 1 for type in op.opcode.types):
            return False
        if name == "shl" and (constant(sources[1], self._defined) or 0) >= _BITS:
            return True
        if name in ("mul", "mad", "and"):
            return any(map(self._holds, sources[1::-1])) and all(map(self._holds, sources[2:]))
        return name in _SOURCES and all(map(self._holds, sources[: _SOURCES[name]]))
