"""The IR as text that reads like PTX, for dumps and tests."""

from __future__ import annotations

from ptxc.ir.nodes import (
    Address,
    Function,
    Immediate,
    Instruction,
    Module,
    Negated,
    Operand,
    Pair,
    Register,
    Selected,
    Sink,
    Special,
    Variable,
    Vector,
)


def print_module(module: Module) -> str:
    head = [f".version {module.version[0]}.{module.version[1]}", f".target {module.target}"]
    head += [f"{_declaration(variable)};" for variable in module.variables]
    return "\n\n".join(["\n".join(head), *map(print_function, module.functions)]) + "\n"


def print_function(function: Function) -> str:
    results = f"({', '.join(map(_declaration, function.results))}) " if function.results else ""
    parameters = ", ".join(map(_declaration, function.parameters))
    lines = [
        f"{'.entry' if function.is_kernel else '.func'} {results}{function.name}({parameters})"
    ]
    for name, values in function.directives.items():
        lines.append(f".{name} {', '.join(map(str, values))}".rstrip())
    lines += [f"// refused: {error.message}" for error in function.errors]
    if function.cooperative:
        lines.append(f"// cooperative schedule: {function.cooperative}")
    if function.fallback_reason:
        lines.append(f"// cooperative unless rows are whole warps: {function.fallback_reason}")
    if function.flushes:
        lines.append("// flushes f32 subnormals")
    if not function.blocks:
        return "\n".join(lines) + ";"
    lines.append("{")
    lines += [f"    {_declaration(variable)};" for variable in function.variables]
    for block in function.blocks + (function.fallback.blocks if function.fallback else []):
        lines.append(f"{block.name}:")
        lines += [f"    {print_instruction(op):<59} // line {op.line}" for op in block.instructions]
    return "\n".join([*lines, "}"])


def print_instruction(op: Instruction) -> str:
    guard = f"@{_operand(op.guard)} " if op.guard else ""
    return f"{guard}{op.opcode.spelling} {', '.join(map(_operand, op.operands))}".rstrip() + ";"


def _declaration(item: Variable | Register) -> str:
    if isinstance(item, Register):
        return f".reg .{item.type.name} {item.name}"
    length = f"[{item.size // item.type.size or ''}]" if item.is_array else ""
    linkage = f".{item.linkage} " if item.linkage else ""
    initial = [item.data.hex()] if item.data else []
    initial += [f"{r.offset}: {r.target.name}+{r.addend}" for r in item.relocations]
    value = f" = <{', '.join(initial)}>" if initial else ""
    return (
        f"{linkage}.{item.space} .align {item.align} .{item.type.name} {item.name}{length}{value}"
    )


def _operand(operand: Operand) -> str:
    match operand:
        case Immediate(value, 32):
            return f"0f{value:08X}"
        case Immediate(value, 64):
            return f"0d{value:016X}"
        case Immediate(value):
            return str(value)
        case Special(name):
            return f"%{name}"
        case Sink():
            return "_"
        case Negated(inner):
            is_predicate = isinstance(inner, Register) and inner.type.kind == "pred"
            return ("!" if is_predicate else "-") + _operand(inner)
        case Selected(register, selector):
            return f"{register.name}.{selector}"
        case Vector(items):
            return "{" + ", ".join(map(_operand, items)) + "}"
        case Pair(first, second):
            return f"{_operand(first)}|{_operand(second)}"
        case Address(base, offset, rest):
            place = str(offset) if base is None else base.name + (f"{offset:+}" if offset else "")
            return "[" + ", ".join([place, *map(_operand, rest)]) + "]"
    return operand.name
