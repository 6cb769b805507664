"""Memory has no type, so take each buffer's from what the kernel stores through its pointer.

A buffer counts as floating-point only if nothing else is seen to be stored in it, since a tolerance
must not hide a difference between integers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ptxc.ir.nodes import Address, Function, Instruction, Module, Register, Variable
from ptxc.ir.registers import Definitions, definitions, leaves
from ptxc.ir.types import Type
from ptxc.trace.kernels import layout

# A pointer's offset among the arguments, a variable's name, or None for any other pointer.
Root = int | str | None

_COPIES = frozenset({"mov", "selp", "slct", "shfl", "prmt", "and", "or", "xor", "lop3"})
_ADDRESSING = frozenset({"mov", "cvta", "add", "sub", "mad", "selp", "and", "or"})
_LOADS = frozenset({"ld", "ldu", "ldmatrix", "atom"})
_FLOATS = {"f16": "f16", "bf16": "bf16", "f32": "f32", "tf32": "f32", "f64": "f64"}


def element_types(module: Module, kernel: Function) -> dict[Root, str]:
    found: dict[Root, list[tuple[int, set[str]]]] = defaultdict(list)
    offsets = {each: at for each, (at, _) in zip(kernel.parameters, layout(kernel), strict=True)}
    for function in module.functions:
        defined = definitions(function)
        pointers = _roots(function, offsets)
        stores: dict[Root, list[Instruction]] = defaultdict(list)
        for op in (op for block in function.blocks for op in block.instructions if _is_store(op)):
            base = _address(op).base
            roots = {base.name} if isinstance(base, Variable) else pointers.get(base)
            for root in roots or [None]:
                stores[root].append(op)
        for root, ops in stores.items():
            width = min(max(op.opcode.types[0].element.bits, 8) for op in ops)
            found[root].append((width, _stored_kinds(ops, defined)))
    return {root: _choice(each) for root, each in found.items()}


def _is_store(op: Instruction) -> bool:
    code = op.opcode
    writes = code.name in ("st", "atom", "red") or (
        code.name == "wmma" and "store" in code.modifiers
    )
    return writes and code.space in ("", "global")


def _address(op: Instruction) -> Address:
    return next(each for each in op.operands if isinstance(each, Address))


def _roots(function: Function, offsets: dict[Variable | Register, int]) -> dict[object, set[Root]]:
    """The arguments and variables that each register may point into."""
    users: dict[object, list[Register]] = defaultdict(list)
    pending: list[tuple[Register, Root]] = []
    for op in (op for block in function.blocks for op in block.instructions if op.results):
        results = [each for each in leaves(op.operands[:1]) if isinstance(each, Register)]
        if op.opcode.name == "ld" and (base := _address(op).base) in offsets and base:
            first = offsets[base] + _address(op).offset
            wide = (each for each in enumerate(results) if each[1].type.bits == 64)
            pending += [(result, first + 8 * index) for index, result in wide]
        elif op.opcode.name in _ADDRESSING:
            for source in leaves(op.operands[3:] if op.opcode.name == "mad" else op.operands[1:]):
                if isinstance(source, Variable):
                    pending += [(result, source.name) for result in results]
                elif isinstance(source, Register):
                    users[source] += results
    roots: dict[object, set[Root]] = defaultdict(set)
    while pending:
        register, root = pending.pop()
        if root not in roots[register]:
            roots[register].add(root)
            pending += [(user, root) for user in users[register]]
    return roots


def _stored_kinds(stores: Iterable[Instruction], defined: Definitions) -> set[str]:
    """The kinds of what computes the stored values. A load of plain bits says nothing."""
    kinds, seen = set(), set()
    pending = []
    for op in stores:
        if op.opcode.types[0].kind == "f" or op.opcode.which("add", "min", "max", "inc", "dec"):
            kinds.add(_kind(op.opcode.types[0]))
        else:
            pending += leaves(op.operands[op.results + 1 :])
    while pending:
        value = pending.pop()
        if value in seen or not isinstance(value, Register) or value.type.kind == "pred":
            continue
        seen.add(value)
        for op in defined.get(value, ()):
            result = op.opcode.types[0] if op.opcode.types else None
            if result and result.kind == "f":
                kinds.add(_kind(result))
            elif op.opcode.name in _COPIES:
                pending += leaves(op.operands[1:2] if op.opcode.name == "shfl" else op.operands[1:])
            elif result and not (op.opcode.name in _LOADS and _is_plain(result)):
                kinds.add(_kind(result))
    return kinds


def _is_plain(loaded: Type) -> bool:
    return loaded.kind == "b" or loaded.bits == 16  # PTX has no load of a half


def _kind(type: Type) -> str:
    return _FLOATS.get(type.element.name, "u8") if type.kind == "f" else "integer"


def _choice(found: list[tuple[int, set[str]]]) -> str:
    kinds = {kind for _, each in found for kind in each}
    if len(kinds) == 1 and kinds != {"integer"}:
        return kinds.pop()
    return f"u{min(64, *(width for width, _ in found))}"
