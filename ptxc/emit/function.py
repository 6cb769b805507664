"""One PTX function as one LLVM function: its parameters, stack frame and blocks."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.emit.builder import Builder, lowering_for
from ptxc.emit.debug_info import DebugInfo
from ptxc.emit.signatures import frame_size, from_passed, passed_as
from ptxc.emit.values import CONSTANT, LOCAL, Value, identifier
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import Instruction, Register, Variable

_MOST_ERRORS = 20


@dataclass
class Body:
    parameters: str
    lines: list[str]
    uses: set[str]
    errors: list[Diagnostic]


def emit_body(b: Builder, debug: DebugInfo | None, annotate: bool) -> Body:
    function = b.function
    flow = Flow(function)
    b.labels = {block: identifier("%", f"bb.{block.name}") for block in flow.order}
    errors: list[Diagnostic] = []
    frame = _frame(b)
    parameters = ""
    blocks = []
    for block in flow.order:
        b.enter(flow.dominated[block])
        if block is flow.order[0]:
            parameters = _kernel_parameters(b) if function.is_kernel else _parameters(b)
        line = 0
        for op in block.instructions:
            if op is block.instructions[-1]:
                b.complete_copies()
            if annotate and op.line != line:
                line = op.line
                b.lines.append(f"  ; ptx:{line}")
            start = len(b.lines)
            try:
                _lower(b, op)
            except PtxError as error:
                errors += (replace(d, line=op.line, column=op.column) for d in error.diagnostics)
            if debug:
                location = debug.location(function, op)
                b.lines[start:] = [f"{text}, !dbg {location}" for text in b.lines[start:]]
        blocks.append((block, b.lines, b.written))
    if errors:
        return Body(parameters, [], b.uses, errors[:_MOST_ERRORS])

    # Only now is it known which registers some other block loads from their slots.
    for slot, type in b.slots.values():
        # A register that was never written holds some value, which `undef` is not.
        frame.append(f"  {slot.name} = alloca {type}, addrspace(5)")
        frame.append(f"  store {type} zeroinitializer, {slot}")
    lines: list[str] = []
    for block, b.lines, written in blocks:
        terminator = b.lines.pop()
        for register, value in written.items():
            if register in b.slots:
                slot, type = b.slots[register]
                b.do(f"store {b.cast(value, type)}, {slot}")
        lines += (f"{b.labels[block][1:]}:", *frame, *b.lines, terminator)
        frame = []
    return Body(parameters, lines, b.uses, [])


def _lower(b: Builder, op: Instruction) -> None:
    lowering = lowering_for(op.opcode)
    if lowering is None:
        raise op.error(f"{op.opcode.spelling} is not supported")
    value = lowering(b, op)
    if value is not None:
        types = op.opcode.types
        b.write(op.operands[0], value, bool(types) and types[0].kind == "s")


def _frame(b: Builder) -> list[str]:
    function = b.function
    lines = []
    for variable in (*function.parameters, *function.results, *function.variables):
        if isinstance(variable, Variable) and variable.space == "local":
            name = identifier("%", f"local.{variable.name}")
            b.addresses[variable] = Value(LOCAL, name)
            size, align = max(frame_size(variable), 4), max(variable.align, 4)
            lines.append(f"  {name} = alloca [{size} x i8], align {align}, addrspace(5)")
    return lines


def _kernel_parameters(b: Builder) -> str:
    """`byref` puts an array at PTX's offset, lets its address be taken and copies nothing."""
    declared = []
    for index, parameter in enumerate(b.function.parameters):
        if isinstance(parameter, Register):
            b.receive(parameter, value := Value(f"i{parameter.type.bits}", f"%p{index}"))
            declared.append(str(value))
            continue
        b.addresses[parameter] = Value(CONSTANT, f"%p{index}")
        declared.append(
            f"{CONSTANT} byref([{parameter.size} x i8]) align {parameter.align} %p{index}"
        )
    return ", ".join(declared)


def _parameters(b: Builder) -> str:
    values = [Value(passed_as(p), f"%p{k}") for k, p in enumerate(b.function.parameters)]
    for parameter, value in zip(b.function.parameters, values, strict=True):
        if isinstance(parameter, Register):
            b.receive(parameter, from_passed(b, value))
        else:
            b.store(value, b.addresses[parameter], 4)
    return ", ".join(map(str, values))
