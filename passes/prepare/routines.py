"""Number what a thread may run next, when the functions that wait are resumable.

A routine is the kernel, a resumable function, or one instruction that only the kernel can do.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ptxc.ir.builder import Builder
from ptxc.ir.editing import substitute
from ptxc.ir.nodes import Function, Instruction, Operand, Register, Vector
from ptxc.ir.registers import items
from ptxc.ir.types import U32, U64, Type
from ptxc.passes.prepare.frames import Item, size_of

KERNEL = 0
Signature = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass(eq=False)
class Routine:
    number: int
    source: Function | None = None
    request: Instruction | None = None  # its registers stand for any of their types
    step: Function | None = None  # runs `source` from a point until it next stops
    size: int = 0  # of its frame
    callees: dict[Routine, None] = field(default_factory=dict)


def signature(parameters: Iterable[Operand], results: Iterable[Operand]) -> Signature:
    def sizes(operands: Iterable[Operand]) -> tuple[int, ...]:
        return tuple(size_of(each) if isinstance(each, Item) else 0 for each in operands)

    return sizes(parameters), sizes(results)


def call_signature(call: Instruction) -> Signature:
    return signature(items(call.operands[2]), items(call.operands[0]))


class Routines:
    def __init__(self, functions: list[Function], addressed: list[Function]) -> None:
        self.of = {f: Routine(number, f) for number, f in enumerate(functions, KERNEL + 1)}
        self.finders: dict[Signature, Function] = {}
        self._addressed: dict[Signature, list[Routine]] = {}
        for function in filter(self.of.__contains__, addressed):
            alike = self._addressed.setdefault(signature(function.parameters, function.results), [])
            alike.append(self.of[function])
        self._requests: dict[object, Routine] = {}
        self._stand_ins: dict[tuple[int, Type], Register] = {}

    def __len__(self) -> int:
        return 1 + len(self.of) + len(self._requests)

    def callees(self, op: Instruction) -> list[Routine]:
        """The resumable functions that an instruction may call."""
        if op.opcode.name != "call":
            return []
        callee = op.operands[1]
        if isinstance(callee, Function):
            return [self.of[callee]] if callee in self.of else []
        return self._addressed.get(call_signature(op), [])

    def request(self, op: Instruction) -> Routine:
        """The routine that does this instruction, and all that differ only in their registers."""
        count = 0

        def stand_in(leaf: Operand) -> Operand:
            nonlocal count
            if type(leaf) is not Register:
                return leaf
            count += 1
            return self._stand_ins.setdefault((count, leaf.type), Register(f"%{count}", leaf.type))

        model = replace(op, operands=tuple(substitute(x, stand_in) for x in op.operands))
        key = model.opcode, model.operands
        return self._requests.setdefault(key, Routine(len(self), request=model))

    def find(self, b: Builder, call: Instruction) -> Register:
        """The number of the routine at the address that is called, or `KERNEL` for none."""
        key, number = call_signature(call), b.register(U32)
        if key not in self.finders:
            self.finders[key] = _finder(len(self.finders), self._addressed[key])
        b.write("call", Vector((number,)), self.finders[key], Vector((call.operands[1],)))
        return number


def new_function(name: str, like: Function) -> Function:
    return Function(name, False, path=like.path, line=like.line, normalized=True)


def _finder(index: int, routines: list[Routine]) -> Function:
    first = routines[0].source
    assert first
    finder = new_function(f".routine_at.{index}", first)
    b = Builder(finder, first.blocks[0].instructions[0])
    address, number = b.register(U64), b.register(U32)
    finder.parameters, finder.results = [address], [number]
    b.enter(b.block())
    b.copy(number, KERNEL)
    for routine in routines:
        assert routine.source
        here = b.test("eq.u64", address, b.make("mov.u64", routine.source))
        b.write("selp.u32", number, routine.number, number, here)
    b.do("ret")
    return finder
