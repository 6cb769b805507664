"""`call`: find the callee, and check results and arguments against what it declares."""

from __future__ import annotations

from typing import Any

from ptxc.grammar.declarations import make_variable, specifiers
from ptxc.grammar.mistakes import Mistake
from ptxc.grammar.operands import Operands
from ptxc.grammar.syntax import Call, Header
from ptxc.ir.nodes import Function, Immediate, Operand, Register, Sink, Variable, Vector
from ptxc.ir.types import TYPES, U64


def read_call(call: Call, operands: Operands) -> tuple[Operand, ...]:
    callee = operands.find(call.callee)
    results, arguments = _flatten(call.results, operands), _flatten(call.arguments, operands)
    if isinstance(callee, Function):
        if callee.is_kernel:
            raise Mistake(f"`{callee.name}` is a kernel and cannot be called", near=call.callee)
        signature = _signature(callee)
    elif isinstance(callee, Register) and callee.type.bits == 64:
        if not call.targets:
            advice = "name a `.callprototype` after the arguments"
            raise Mistake("a call through a register needs a prototype", advice, call.callee)
        signature = _indirect_signature(operands.find(call.targets), call.targets)
    else:
        raise Mistake(f"`{call.callee}` is not a function or a 64-bit register", near=call.callee)
    if signature:
        _check(call.callee, "result", results, signature[0])
        _check(call.callee, "argument", arguments, signature[1])
        if signature[1][-1:] == [0]:
            fixed = len(signature[1]) - 1
            arguments = (*arguments[:fixed], _address(arguments[fixed:], operands))
        if isinstance(callee, Register):
            results = _in_registers(results, signature[0], operands)
            arguments = _in_registers(arguments, signature[1], operands)
    return Vector(results), callee, Vector(arguments)


def _flatten(nodes: tuple[Any, ...], operands: Operands) -> tuple[Operand, ...]:
    """A vector register is passed as its scalars, which is how the callee declares it too."""
    resolved = [operands.resolve(node)[0] for node in nodes]
    return tuple(y for x in resolved for y in (x.items if isinstance(x, Vector) else (x,)))


def _address(rest: tuple[Operand, ...], operands: Operands) -> Register:
    """Of the array that holds the variable arguments, if there are any."""
    if rest and not isinstance(rest[0], Variable):
        raise Mistake("a parameter of unstated length takes a `.param` array")
    return operands.compute("mov.u64", U64, *rest or [Immediate(0)])


def _in_registers(
    given: tuple[Operand, ...], sizes: list[int], operands: Operands
) -> tuple[Operand, ...]:
    """The prototype is dropped, so an indirect call's own operands must show their sizes."""
    sized = list(given)
    for index, (operand, size) in enumerate(zip(given, sizes, strict=False)):
        if isinstance(operand, Immediate | Sink) and (type := TYPES.get(f"b{8 * size}")):
            value = operand if isinstance(operand, Immediate) else Immediate(0)
            sized[index] = operands.compute(f"mov{type}", type, value)
    return tuple(sized)


def _size(operand: Variable | Register) -> int:
    return operand.size if isinstance(operand, Variable) else operand.type.size


def _signature(function: Function) -> tuple[list[int], list[int]] | None:
    if function.errors and not function.parameters:
        return None  # its header could not be read
    return list(map(_size, function.results)), list(map(_size, function.parameters))


def _indirect_signature(targets: object, name: str) -> tuple[list[int], list[int]] | None:
    if isinstance(targets, Header):
        return prototype_sizes(targets)
    if isinstance(targets, Vector) and isinstance(targets.items[0], Function):
        return _signature(targets.items[0])
    if isinstance(targets, Variable):
        functions = (x.target for x in targets.relocations if isinstance(x.target, Function))
        return next(map(_signature, functions), None)
    raise Mistake(f"`{name}` is not a prototype or a list of functions", near=name)


def prototype_sizes(prototype: Header) -> tuple[list[int], list[int]]:
    """The size in bytes of each result and of each parameter."""
    sizes: tuple[list[int], list[int]] = ([], [])
    for into, declarations in zip(sizes, (prototype.results, prototype.parameters), strict=True):
        for declaration in declarations:
            kind, declarator = specifiers(declaration.specifiers), declaration.declarators[0]
            if kind.space == "reg":
                into += [kind.type.size] * kind.lanes
            else:
                into.append(make_variable(declarator.name, kind, declarator, 0).size)
    return sizes


def _check(callee: str, what: str, given: tuple[Operand, ...], sizes: list[int]) -> None:
    # A last parameter of unstated length takes the variable arguments, and may be left out.
    if len(given) != len(sizes) and not (sizes[-1:] == [0] and len(given) == len(sizes) - 1):
        count = f"{len(sizes)} {what}{'' if len(sizes) == 1 else 's'}"
        raise Mistake(f"`{callee}` has {count}, but the call has {len(given)}", near=callee)
    for number, (operand, size) in enumerate(zip(given, sizes, strict=False), 1):
        if isinstance(operand, Immediate if what == "argument" else Sink):
            continue
        if not isinstance(operand, Register | Variable) or (
            isinstance(operand, Variable) and operand.space != "param"
        ):
            message = f"{what} {number} of the call must be a register or a `.param` variable"
            raise Mistake(message, near=callee)
        if size and _size(operand) != size:
            message = f"{what} {number} of `{callee}` has {size} bytes, but the call's has"
            raise Mistake(f"{message} {_size(operand)}", near=callee)
