"""Separate the two things that PTX calls `.param`.

Afterwards the space holds a kernel's arguments alone. A function's parameters and results, and
the frames that callers fill, are registers where they are only ever moved whole, and local
variables otherwise.
"""

from __future__ import annotations

from ptxc.ir.editing import substitute
from ptxc.ir.nodes import Address, Function, Instruction, Operand, Register, Variable
from ptxc.ir.opcode import opcode
from ptxc.ir.registers import leaves
from ptxc.ir.types import TYPES
from ptxc.passes.traversal import each_function, instructions


@each_function
def lower_call_parameters(function: Function) -> None:
    declared = [*function.variables]
    if not function.is_kernel:
        declared += (v for v in (*function.parameters, *function.results) if type(v) is Variable)
    frames = [variable for variable in declared if variable.space == "param"]
    if not frames:
        return
    registers = {
        variable: Register(f"%.{variable.name}", TYPES[f"b{8 * variable.size}"])
        for variable in frames
        if variable.size in (2, 4, 8)
    }
    users = []
    for op in instructions(function):
        if op.opcode.name == "call" or op.opcode.space == "param":
            users.append(op)
            if op.opcode.name != "call" and (variable := _base(op)) and not _is_whole(op, variable):
                registers.pop(variable, None)
        elif op.opcode.name in ("mov", "cvta", "ld", "st"):
            for leaf in leaves(op.operands):
                if type(leaf) is Variable:
                    registers.pop(leaf, None)
    for variable in frames:
        variable.space = "local"
    for op in users:
        _rewrite(op, registers, function.is_kernel)

    def promoted(items: list[Variable | Register]) -> list[Variable | Register]:
        return [registers.get(item, item) if type(item) is Variable else item for item in items]

    function.parameters, function.results = (
        promoted(function.parameters),
        promoted(function.results),
    )
    function.variables = [variable for variable in function.variables if variable not in registers]


def _base(op: Instruction) -> Variable | None:
    return next((leaf for leaf in leaves(op.operands) if type(leaf) is Variable), None)


def _is_whole(op: Instruction, variable: Variable) -> bool:
    if op.opcode.name not in ("ld", "st") or op.opcode.vector > 1:
        return False
    return op.operands[op.results] == Address(variable) and op.opcode.types[0].size == variable.size


def _rewrite(op: Instruction, registers: dict[Variable, Register], in_kernel: bool) -> None:
    def promote(leaf: Operand) -> Operand:
        return registers.get(leaf, leaf) if type(leaf) is Variable else leaf

    name = op.opcode.name
    if name == "call":
        op.operands = tuple(substitute(operand, promote) for operand in op.operands)
        return
    variable = _base(op)
    if variable in registers:
        register = registers[variable]
        op.operands = (op.operands[0], register) if name == "ld" else (register, op.operands[1])
        op.opcode, op.results = opcode(f"mov.{op.opcode.types[0].name}"), 1
    elif variable.space == "local" if variable else not in_kernel and name in ("ld", "st"):
        words = op.opcode.spelling.split(".")
        if "param::entry" not in words:
            op.opcode = opcode(".".join("local" if w.startswith("param") else w for w in words))
