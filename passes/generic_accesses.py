"""Give a generic access the state space that its address is known to come from.

Needs pointers recovered. Beside each generic pointer into shared or local memory, a second
register follows the same arithmetic in that space. Accesses and casts back use that one, and LLVM
drops the generic one unless the program looks at its value.
"""

from __future__ import annotations

from dataclasses import replace

from ptxc.ir.editing import compute
from ptxc.ir.nodes import Address, Function, Instruction, Operand, Register
from ptxc.ir.opcode import opcode
from ptxc.ir.types import U64
from ptxc.passes.traversal import each_function, instructions

_MIXED = "mixed"
_WINDOWS = ("shared", "local")
# The spaces that each instruction can name.
_SPACES = {
    **dict.fromkeys(("ld", "st"), ("global", *_WINDOWS)),
    **dict.fromkeys(("atom", "red", "wmma"), ("global", "shared")),
    **dict.fromkeys(("ldmatrix", "stmatrix", "mbarrier"), ("shared",)),
}
_SOURCES = {"mov": slice(1, 2), "offset": slice(1, 2), "selp": slice(1, 3)}


@each_function
def resolve_generic_accesses(function: Function) -> None:
    origins = _origins(function)
    if not origins:
        return
    twins: dict[Operand, Register] = {
        register: Register(f"{register.name}.{space}", U64, space)
        for register, space in origins.items()
        if space in _WINDOWS
    }
    for block in function.blocks:
        rewritten = []
        for op in block.instructions:
            if op.results and type(op.operands[0]) is Register and op.operands[0] in twins:
                rewritten.append(_follow(op, twins))
            elif op.opcode.name == "cvta" and "to" in op.opcode.modifiers:
                source = op.operands[1]
                if source in twins and twins[source].pointer == op.opcode.space:
                    op = compute(
                        op, f"mov.{op.opcode.types[0].name}", op.operands[0], twins[source]
                    )
            elif op.opcode.name in _SPACES and not op.opcode.space:
                _name_space(op, origins, twins)
            rewritten.append(op)
        block.instructions = rewritten


def _origins(function: Function) -> dict[Register, str]:
    """The one space that each generic pointer was cast from, where there is one."""
    makers = [
        (result, op)
        for op in instructions(function)
        if op.results and type(result := op.operands[0]) is Register and result.pointer == ""
    ]
    found: dict[Operand, str] = {}
    changed = True
    while changed:
        changed = False
        for result, op in makers:
            if op.opcode.name in _SOURCES:
                spaces = {found.get(source) for source in op.operands[_SOURCES[op.opcode.name]]}
            else:
                spaces = {op.opcode.space if op.opcode.name == "cvta" else _MIXED}
            known = {space for space in (*spaces, found.get(result)) if space}
            space = _MIXED if len(known) > 1 else next(iter(known), None)
            if space and space != found.get(result):
                found[result], changed = space, True
    return {result: found[result] for result, _ in makers if found.get(result, _MIXED) != _MIXED}


def _follow(op: Instruction, twins: dict[Operand, Register]) -> Instruction:
    twin = twins[op.operands[0]]
    if op.opcode.name == "cvta":
        return compute(op, f"mov.{op.opcode.types[0].name}", twin, op.operands[1])
    operands = [twin, *op.operands[1:]]
    sources = _SOURCES[op.opcode.name]
    operands[sources] = [twins.get(source, source) for source in operands[sources]]
    moved = opcode(op.opcode.spelling.replace("offset", f"offset.{twin.pointer}"))
    return replace(op, opcode=moved, operands=tuple(operands))


def _name_space(
    op: Instruction, origins: dict[Register, str], twins: dict[Operand, Register]
) -> None:
    addresses = [operand for operand in op.operands if type(operand) is Address]
    if len(addresses) != 1 or not isinstance(base := addresses[0].base, Register):
        return
    if origins.get(base) in _SPACES[op.opcode.name]:
        op.opcode = opcode(f"{op.opcode.spelling}.{origins[base]}")
        moved = Address(twins.get(base, base), addresses[0].offset)
        op.operands = tuple(
            moved if operand is addresses[0] else operand for operand in op.operands
        )
