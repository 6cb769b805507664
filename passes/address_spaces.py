"""Recover pointers from PTX's integer addresses, and make every change of space explicit.

Needs `.param` to mean kernel arguments alone. Afterwards:

- a generic access never names a variable: a `cvta` comes first;
- a register that always points into one space says so in `Register.pointer`, and arithmetic that
  moves such a pointer is an `offset` instruction, so LLVM can follow it to its object;
- a generic access that can only reach global memory says `.global`;
- shared and local addresses are ordered as signed numbers. They start at zero on AMD and not on
  NVIDIA, where a pointer that walks down past its array's start still compares as less.
"""

from __future__ import annotations

from ptxc.ir.calls import runs_own_code
from ptxc.ir.editing import compute
from ptxc.ir.nodes import Address, Function, Immediate, Instruction, Operand, Register, Variable
from ptxc.ir.opcode import opcode
from ptxc.ir.registers import Definitions, definitions, read, written
from ptxc.ir.types import U64
from ptxc.passes.traversal import each_function, instructions

# What a register holds, where that is not a pointer into a space ("" being the generic one).
_NUMBER, _ARGUMENT, _UNKNOWN = "number", "kernel argument", "unknown"
# An address may have been subtracted, so adding this to a pointer may lead out of its object.
_DISTANCE = "distance"
_PLAIN = (_NUMBER, _ARGUMENT, _UNKNOWN, _DISTANCE)
_ORDERS = {
    "lt": "lt",
    "le": "le",
    "gt": "gt",
    "ge": "ge",
    "lo": "lt",
    "ls": "le",
    "hi": "gt",
    "hs": "ge",
}
_ACCESSES = ("ld", "ldu", "st", "atom", "red")
_NUMERIC = ("mul", "shl", "shr", "div", "rem")


@each_function
def insert_address_space_casts(function: Function) -> None:
    _cast_named_variables(function)
    defined = definitions(function)
    given = _ARGUMENT if function.is_kernel else _UNKNOWN
    kinds = {p: given for p in function.parameters if isinstance(p, Register)}
    accesses = [(op, a) for op in instructions(function) for a in op.operands if type(a) is Address]
    roots: list[Operand | None] = [address.base for _, address in accesses]
    roots += (op.operands[1] for op in instructions(function) if op.opcode.name == "cvta")
    _infer(roots, defined, kinds, _computed_from_windows(function))
    for register, kind in kinds.items():
        register.pointer = None if kind in _PLAIN else kind
    _order_with_sign(function, defined, kinds)
    _mark_offsets(function)

    # Only `cvta` makes a generic address of shared or local memory.
    windowless = function.is_kernel and not any(map(_may_open_window, instructions(function)))
    for op, address in accesses:
        if op.opcode.name in _ACCESSES and not op.opcode.space:
            from_host = isinstance(address.base, Register) and kinds.get(address.base) == _ARGUMENT
            if windowless or from_host:
                name, _, rest = op.opcode.spelling.partition(".")
                op.opcode = opcode(f"{name}.global.{rest}")


def _order_with_sign(function: Function, defined: Definitions, kinds: dict[Register, str]) -> None:
    # LLVM may narrow a comparison of generic pointers to their window. None has its top bit set.
    windows = ("shared", "local", "")
    tests = [
        op
        for op in instructions(function)
        if op.opcode.name == "setp"
        and op.opcode.types[0].kind == "u"
        and any(_kind(operand, kinds) in windows for operand in op.operands[1:3])
    ]
    if not tests:
        return
    kinds = dict(kinds)
    _infer([operand for op in tests for operand in op.operands[1:3]], defined, kinds, set())
    for op in tests:
        order = op.opcode.which(*_ORDERS)
        if order and _kind(op.operands[1], kinds) == _kind(op.operands[2], kinds):
            words = ("setp", _ORDERS[order], op.opcode.which("and", "or", "xor"))
            op.opcode = opcode(".".join(filter(None, words)) + f".s{op.opcode.types[0].bits}")


def _may_open_window(op: Instruction) -> bool:
    if op.opcode.name == "call":
        return runs_own_code(op)
    return op.opcode.name == "cvta" and op.opcode.space in ("shared", "local")


def _computed_from_windows(function: Function) -> set[Instruction]:
    """The 64-bit arithmetic, other than moving a pointer, on what a generic address of shared or
    local memory went into. Its result may be that address again, or the distance to it."""
    casts = (op for op in instructions(function) if op.opcode.name == "cvta")
    work = [op for op in casts if _may_open_window(op) and "to" not in op.opcode.modifiers]
    users: dict[Register, list[Instruction]] = {}
    for op in instructions(function) if work else ():
        if op.results and op.opcode.name not in (*_ACCESSES, "cvta", "call", "setp"):
            for register in read(op):
                users.setdefault(register, []).append(op)
    found = set()
    while work:
        for register in written(work.pop()):
            for op in users.pop(register, ()):
                if register not in _carried(op) and any(r.type.bits == 64 for r in written(op)):
                    found.add(op)
                work.append(op)
    return found


def _cast_named_variables(function: Function) -> None:
    for block in function.blocks:
        for index in reversed(range(len(block.instructions))):
            op = block.instructions[index]
            if op.opcode.space or op.opcode.name in ("mov", "cvta"):
                continue
            for position, address in enumerate(op.operands):
                if type(address) is Address and type(address.base) is Variable:
                    variable = address.base
                    if variable.type.kind == "opaque":
                        continue
                    generic = Register(f"%.generic.{block.name}.{index}.{position}", U64)
                    cast = compute(op, f"cvta.{variable.space}.u64", generic, variable)
                    block.instructions.insert(index, cast)
                    moved = Address(generic, address.offset, address.rest)
                    op.operands = (*op.operands[:position], moved, *op.operands[position + 1 :])


def _carried(op: Instruction) -> tuple[Operand, ...]:
    """The operands from which an address could flow into the result."""
    name, types = op.opcode.name, op.opcode.types
    if (
        not types
        or types[0].kind == "f"
        or types[0].bits < 32
        or type(op.operands[0]) is not Register
    ):
        return ()
    if name in ("add", "sub", "selp") and not op.opcode.modifiers and types[0].lanes == 1:
        return op.operands[1:3]
    if name in ("mov", "neg"):
        return op.operands[1:2]
    if name == "mad" and op.opcode.modifiers <= {"lo", "wide"}:
        return op.operands[3:4]
    if name == "cvt" and not op.opcode.modifiers and types[1].kind != "f" and types[1].bits >= 32:
        return op.operands[1:2]
    return ()


def _infer(
    roots: list[Operand | None],
    defined: Definitions,
    kinds: dict[Register, str],
    distances: set[Instruction],
) -> None:
    """Add what each register that an address comes from holds. A cycle is judged hopefully."""
    users: dict[Register, list[Register]] = {r: [] for r in roots if type(r) is Register}
    order = list(users)
    for register in order:
        for op in defined.get(register, ()):
            for source in _carried(op):
                if type(source) is Register:
                    if source not in users:
                        users[source] = []
                        order.append(source)
                    users[source].append(register)
    pending = dict.fromkeys(order)  # each waits once, however often it is written
    while pending:
        register, _ = pending.popitem()
        old = kind = kinds.get(register)
        for op in defined.get(register, ()):
            kind = _meet(kind, _DISTANCE if op in distances else _result(op, kinds))
        if register not in defined:
            kind = kind or _UNKNOWN
        if kind is not None and kind != old:
            kinds[register] = kind
            pending.update(dict.fromkeys(users[register]))


def _meet(first: str | None, second: str | None) -> str | None:
    if first is None or second is None or first == second:
        return second if first is None else first
    if _DISTANCE in (first, second):
        return _DISTANCE
    return _ARGUMENT if {first, second} == {_NUMBER, _ARGUMENT} else _UNKNOWN


def _kind(operand: Operand, kinds: dict[Register, str]) -> str | None:
    if type(operand) is Register:
        return kinds.get(operand)
    variable = operand.base if type(operand) is Address else operand
    if type(variable) is Variable:
        return variable.space
    return _NUMBER if type(operand) is Immediate else _UNKNOWN


def _result(op: Instruction, kinds: dict[Register, str]) -> str | None:
    name, space, result = op.opcode.name, op.opcode.space, op.operands[0]
    sources = [_kind(source, kinds) for source in _carried(op)]
    if not sources:
        if name == "cvta":
            return space if "to" in op.opcode.modifiers else ""
        if name == "ld" and space == "param":
            return _ARGUMENT
        return _NUMBER if name in _NUMERIC else _UNKNOWN
    assert isinstance(result, Register)
    kind = sources[0]
    if name == "selp":
        kind = _meet(*sources)
    elif name in ("sub", "neg") and _may_be_address(sources[-1], op.opcode.types[0].bits):
        kind = _DISTANCE
    elif name in ("add", "sub"):
        kind = _sum(*sources)
    narrowest = min(result.type.bits, *(type.bits for type in op.opcode.types))
    if (
        narrowest < 64
        and "wide" not in op.opcode.modifiers
        and kind not in ("shared", "local", _DISTANCE, None)
    ):
        return _NUMBER if name == "cvt" else _UNKNOWN
    return kind


def _may_be_address(kind: str | None, bits: int) -> bool:
    return kind not in (None, _NUMBER) and (bits == 64 or kind not in (_ARGUMENT, _UNKNOWN))


def _sum(first: str | None, second: str | None) -> str | None:
    if first is None or second is None:
        return None
    if _DISTANCE in (first, second):
        return _DISTANCE
    if second not in _PLAIN:
        return second if first in _PLAIN else _UNKNOWN
    return first if first not in _PLAIN else _meet(first, second)


def _mark_offsets(function: Function) -> None:
    for block in function.blocks:
        rewritten: list[Instruction] = []
        for op in block.instructions:
            result = op.operands[0] if op.results else None
            moves = op.opcode.name in ("add", "sub", "mad")
            if moves and type(result) is Register and result.pointer is not None:
                rewritten += _as_offset(op, result, f"%.distance.{block.name}.{len(rewritten)}")
            else:
                rewritten.append(op)
        block.instructions = rewritten


def _as_offset(op: Instruction, result: Register, spare: str) -> list[Instruction]:
    name, bits = op.opcode.name, result.type.bits
    spelling = ".".join(filter(None, ("offset", result.pointer, f"s{bits}")))
    first, second = op.operands[1:3]
    if name == "add":
        is_pointer = (
            first.pointer is not None if type(first) is Register else type(first) is not Immediate
        )
        return [
            compute(op, spelling, result, *((first, second) if is_pointer else (second, first)))
        ]
    distance = Register(spare, result.type)
    if name == "sub":
        return [
            compute(op, f"neg.s{bits}", distance, second),
            compute(op, spelling, result, first, distance),
        ]
    product = compute(op, "mul" + op.opcode.spelling[3:], distance, first, second)
    return [product, compute(op, spelling, result, op.operands[3], distance)]
