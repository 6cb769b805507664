"""Branches, calls and returns."""

from __future__ import annotations

from ptxc.emit.builder import Builder, lowers, unsupported
from ptxc.emit.signatures import (
    aggregate,
    from_passed,
    load_frame,
    passed_as,
    returned_as,
    to_passed,
)
from ptxc.emit.values import GENERIC, VOID, Value
from ptxc.ir.nodes import Block, Function, Instruction, Operand, Register, Variable
from ptxc.ir.registers import items
from ptxc.ir.types import PRED, U32, U64


def _label(b: Builder, operand: Operand) -> str:
    assert isinstance(operand, Block)
    return f"label {b.labels[operand]}"


@lowers("bra")
def jump(b: Builder, op: Instruction) -> None:
    b.do(f"br {_label(b, op.operands[0])}")


@lowers("branch")
def branch(b: Builder, op: Instruction) -> None:
    test, taken, other = op.operands
    b.do(f"br {b.read(test, PRED)}, {_label(b, taken)}, {_label(b, other)}")


@lowers("brx")
def indexed_branch(b: Builder, op: Instruction) -> None:
    *listed, last = items(op.operands[1])
    cases = " ".join(f"i32 {index}, {_label(b, block)}" for index, block in enumerate(listed))
    b.do(f"switch {b.read(op.operands[0], U32)}, {_label(b, last)} [{cases}]")


@lowers("ret")
def return_(b: Builder, op: Instruction) -> None:
    if b.function.is_kernel:
        exit_(b, op)
        return
    results = b.function.results
    values = [_outgoing(b, *pair) for pair in zip(op.operands or results, results, strict=True)]
    if len(values) > 1:
        values = [aggregate(b, returned_as(b.function.results), values)]
    b.do(f"ret {values[0] if values else VOID}")


@lowers("exit")
def exit_(b: Builder, op: Instruction) -> None:
    if not b.function.is_kernel:
        # Ending the wave would take the other lanes with it. Direct calls were inlined.
        message = "exit is not supported in a function that is recursive or called by address"
        raise op.error(message, "return to the kernel and leave from there")
    if b.symbols.overflow:
        b.symbols.overflow.end_thread(b)
    b.do("ret void")


@lowers("trap")
def trap(b: Builder, op: Instruction) -> None:
    b.trap()
    b.do("unreachable")


@lowers("brkpt")
def breakpoint_(b: Builder, op: Instruction) -> None:
    b.call("llvm.debugtrap", VOID)


@lowers("call")
def call(b: Builder, op: Instruction) -> None:
    results, callee, arguments = items(op.operands[0]), op.operands[1], items(op.operands[2])
    if isinstance(callee, Function):
        target = b.address_of(callee)
        formals, formal_results = callee.parameters, callee.results
        if len(formals) != len(arguments) or len(formal_results) != len(results):
            raise op.error(f"the call does not match the declaration of {callee.name}")
    else:
        target = b.cast(b.held(callee, U64), GENERIC)
        formals, formal_results = _shapes(op, arguments), _shapes(op, results)
    passed = ", ".join(str(_outgoing(b, *pair)) for pair in zip(arguments, formals, strict=True))
    type = returned_as(formal_results)
    text = f"call {type} {target.name}({passed}) convergent"
    if type == VOID:
        b.do(text)
        return
    returned = b.emit(type, text)
    for index, (result, formal) in enumerate(zip(results, formal_results, strict=True)):
        value = returned
        if len(results) > 1:
            value = b.emit(passed_as(formal), f"extractvalue {returned}, {index}")
        if isinstance(result, Variable):
            _check_size(result, formal)
            b.store(value, b.address_of(result), 4)
        else:
            b.write(result, from_passed(b, value))


def _shapes(op: Instruction, operands: tuple[Operand, ...]) -> list[Register | Variable]:
    shapes = [operand for operand in operands if isinstance(operand, Register | Variable)]
    if len(shapes) != len(operands):
        raise op.error("an indirect call takes registers and .param variables only")
    return shapes


def _outgoing(b: Builder, operand: Operand, formal: Register | Variable) -> Value:
    if isinstance(operand, Variable) and operand.space == "local":
        _check_size(operand, formal)
        return load_frame(b, operand, b.address_of(operand))
    type = operand.type if isinstance(operand, Register) else formal.type
    return to_passed(b, b.read(operand, type), passed_as(formal))


def _check_size(actual: Variable, formal: Register | Variable) -> None:
    if passed_as(actual) != passed_as(formal):
        raise unsupported(f"{actual.name} is not the size of the parameter {formal.name}")
