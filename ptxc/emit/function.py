"""One PTX function as one LLVM function: its parameters, stack frame and blocks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.emit.builder import Builder, lowering_for
from ptxc.emit.debug_info import DebugInfo
from ptxc.emit.signatures import frame_size, from_passed, passed_as
from ptxc.emit.values import CONSTANT, LOCAL, Value, identifier
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import Block, Instruction, Register, Variable
from ptxc.ir.registers import incoming, leaves, phis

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
    blocks: dict[Block, list[str]] = {}
    if debug:
        b.locator = partial(debug.mark, function)
    for block in flow.order:
        b.enter()
        if block is flow.order[0]:
            if b.symbols.overflow:
                b.symbols.overflow.enter(b, function.is_kernel)
            parameters = _kernel_parameters(b) if function.is_kernel else _parameters(b)
        line = 0
        for op in block.instructions[len(phis(block)) :]:
            if annotate and op.line != line:
                line = op.line
                b.lines.append(f"  ; ptx:{line}")
            start = len(b.lines)
            try:
                _lower(b, op)
            except PtxError as error:
                errors += (replace(d, line=op.line, column=op.column) for d in error.diagnostics)
            b.attribute_to(op, start)
        blocks[block] = b.lines
    if errors:
        return Body(parameters, [], b.uses, errors[:_MOST_ERRORS])

    heads = _phis(b, blocks)
    heads[flow.order[0]] = frame
    lines: list[str] = []
    for block, own in blocks.items():
        lines += (f"{b.labels[block][1:]}:", *heads.get(block, ()), *own)
    return Body(parameters, lines, b.uses, [])


def _phis(b: Builder, blocks: dict[Block, list[str]]) -> dict[Block, list[str]]:
    """The phis that are read. Each predecessor casts its values before it branches."""
    homes = {phi.operands[0]: (block, phi) for block in blocks for phi in phis(block)}
    found: dict[Block, list[str]] = {}
    for register, result in b.joined:  # it grows as phis read other phis
        block, phi = homes[register]
        entries = []
        for arriving, source in incoming(phi):
            b.lines = blocks[source]
            terminator = b.lines.pop()
            value = b.cast(b.joining(arriving, result.type), result.type)
            b.lines.append(terminator)
            # LLVM wants an entry for each edge.
            edges = leaves(source.instructions[-1].operands).count(block)
            entries += [f"[ {value.name}, {b.labels[source]} ]"] * edges
        found.setdefault(block, []).append(
            f"  {result.name} = phi {result.type} {', '.join(entries)}"
        )
    return found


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
            b.write(parameter, value := Value(f"i{parameter.type.bits}", f"%p{index}"))
            declared.append(str(value))
            continue
        b.addresses[parameter] = Value(CONSTANT, f"%p{index}")
        declared.append(
            f"{CONSTANT} byref([{parameter.size} x i8]) align {parameter.align} %p{index}"
        )
    if b.symbols.overflow:
        declared.append(b.symbols.overflow.parameter)
    if b.symbols.sliced:
        declared.append("i64 %slice")
    return ", ".join(declared)


def _parameters(b: Builder) -> str:
    values = [Value(passed_as(p), f"%p{k}") for k, p in enumerate(b.function.parameters)]
    for parameter, value in zip(b.function.parameters, values, strict=True):
        if isinstance(parameter, Register):
            b.write(parameter, from_passed(b, value))
        else:
            b.store(value, b.addresses[parameter], 4)
    return ", ".join(map(str, values))
