"""The rules that the IR keeps after every pass. A broken one is a fault in ptxc."""

from __future__ import annotations

from collections.abc import Iterator

from ptxc.ir.flow import TERMINATORS
from ptxc.ir.nodes import Block, Function, Module, Register, Variable
from ptxc.ir.printer import print_instruction
from ptxc.ir.registers import leaves


class InvalidIr(Exception):
    """The IR breaks one of its rules."""


def verify(module: Module) -> None:
    known: set[Function | Variable] = {*module.functions, *module.variables}
    # An inlined function's shared variables stay its own.
    known.update(v for f in module.functions for v in f.variables if v.space != "local")
    for function in module.functions:
        if not function.errors:
            for problem in _problems(function, known):
                raise InvalidIr(f"{function.name}: {problem}")


def _problems(function: Function, known: set[Function | Variable]) -> Iterator[str]:
    own = {*function.blocks, *function.variables, *function.parameters, *function.results}
    if len({block.name for block in function.blocks}) != len(function.blocks):
        yield "two blocks have one name"
    names: dict[str, Register] = {}
    for block in function.blocks:
        if function.normalized and not block.instructions:
            yield f"{block.name} is empty"
        for op in block.instructions:
            where = f"`{print_instruction(op)}`"
            if op.line < 1:
                yield f"{where} has no source line"
            if op.results > len(op.operands):
                yield f"{where} lacks its result"
            if function.normalized and op.guard:
                yield f"{where} still has a guard"
            ends = op is block.instructions[-1]
            if function.normalized and ends != (op.opcode.name in TERMINATORS):
                yield f"{where}: a block has one terminator, at its end"
            for leaf in leaves(op.operands):
                if isinstance(leaf, Register) and names.setdefault(leaf.name, leaf) is not leaf:
                    yield f"two registers are named {leaf.name}"
                named = isinstance(leaf, Block | Variable | Function)
                if named and leaf not in own and leaf not in known:
                    yield f"{where} names something outside its function and module"
