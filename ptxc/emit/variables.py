"""Global, constant and shared variables as LLVM globals."""

from __future__ import annotations

from collections.abc import Callable

from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.emit.values import POINTERS, Value, escaped
from ptxc.ir.nodes import Function, Relocation, Variable


def define_variable(
    variable: Variable, name: str, in_function: bool, locate: Callable[[Variable | Function], Value]
) -> str:
    space = POINTERS[variable.space].removeprefix("ptr ")
    align = f"align {variable.align}"
    if variable.space == "shared":
        align = f"align {shared_alignment(variable)}"
        if is_dynamic(variable):
            return f"{name} = external {space} global [0 x i8], {align}"
        return f"{name} = internal {space} global [{variable.size} x i8] poison, {align}"
    if variable.elsewhere:
        return f"{name} = external protected {space} global [{variable.size} x i8], {align}"
    if variable.linkage == "extern":
        message = f"variable {variable.name} is declared but not defined"
        help = "it is relocatable device code: compile the library or program that defines it"
        raise PtxError(Diagnostic(message, variable.line, help=help))
    pieces = _pieces(variable, locate)
    type = "<{ " + ", ".join(piece.type for piece in pieces) + " }>"
    value = "<{ " + ", ".join(map(str, pieces)) + " }>"
    initial = pieces[0] if len(pieces) == 1 else f"{type} {value}"
    # Each unit that has a copy of a function defines the variables in its body.
    linkage = "weak " if in_function else ""
    return f"{name} = {linkage}protected {space} externally_initialized global {initial}, {align}"


def is_dynamic(variable: Variable) -> bool:
    return variable.linkage == "extern" or not variable.size


def shared_alignment(variable: Variable) -> int:
    # NVIDIA starts dynamic shared memory on 16 bytes, and programs count on it. The back end aligns
    # an array so anyway, and knowing it early lets LLVM merge neighbouring accesses.
    return max(variable.align, 16 if is_dynamic(variable) or variable.size > 8 else 1)


def _pieces(variable: Variable, locate: Callable[[Variable | Function], Value]) -> list[Value]:
    pieces, at = [], 0
    for relocation in _whole_addresses(variable):
        pieces += _bytes(variable.data[at : relocation.offset], relocation.offset - at)
        target = locate(relocation.target)
        moved = f"getelementptr (i8, {target}, i64 {relocation.addend})"
        pieces.append(Value(target.type, moved) if relocation.addend else target)
        at = relocation.offset + 8
    return pieces + _bytes(variable.data[at:], max(variable.size, 1) - at)


def _bytes(data: bytes, size: int) -> list[Value]:
    data = data.rstrip(b"\0")
    pieces = [Value(f"[{len(data)} x i8]", f'c"{escaped(data)}"')] if data else []
    if size > len(data):
        pieces.append(Value(f"[{size - len(data)} x i8]", "zeroinitializer"))
    return pieces


def _whole_addresses(variable: Variable) -> list[Relocation]:
    """The loader patches 64-bit addresses only. nvcc writes an unaligned one as its 8 bytes."""
    starts: dict[tuple[int, Variable | Function, int], list[Relocation]] = {}
    for relocation in variable.relocations:
        start = relocation.offset - (relocation.byte or 0)
        starts.setdefault((start, relocation.target, relocation.addend), []).append(relocation)
    for (_, target, _), parts in starts.items():
        if sum(part.size for part in parts) != 8:
            problem = "only a part of the address of"
        elif isinstance(target, Variable) and target.space not in ("global", "const"):
            problem = f"the address of .{target.space} variable"
        else:
            continue
        message = f"the initial value of {variable.name} holds {problem} {target.name}"
        raise PtxError(Diagnostic(message, variable.line))
    firsts = (min(parts, key=lambda part: part.offset) for parts in starts.values())
    return sorted(firsts, key=lambda relocation: relocation.offset)
