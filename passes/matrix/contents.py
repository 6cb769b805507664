"""What the registers hold along one block, seen through copies."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from ptxc.ir.nodes import Block, Immediate, Instruction, Operand, Register
from ptxc.ir.registers import Definitions, original, read, written
from ptxc.passes.matrix.products import parts

# A register stands for what it held when the block began, and (instruction, n) for a result.
Content = Hashable
Held = tuple[Content, ...]
ZERO = Immediate(0)
_ORDERING = frozenset(("atom", "call", "bar", "barrier", "mbarrier", "named"))


def is_copy(op: Instruction) -> bool:
    if op.opcode.name != "mov" or type(op.operands[0]) is not Register:
        return False
    source = op.operands[1]
    if type(source) is Register:
        return source.type.bits == op.operands[0].type.bits
    return _is_zero(source)


def _is_zero(operand: Operand) -> bool:
    return type(operand) is Immediate and repr(operand.value) in ("0", "0.0")


def results_of(op: Instruction) -> Held:
    return tuple((op, k) for k in range(len(parts(op.operands[0]))))


class Contents:
    def __init__(self, block: Block, defined: Definitions) -> None:
        self.products: dict[Instruction, tuple[Held, Held, Held]] = {}  # their A, B and C
        self.observed: set[Content] = set()  # read, other than by a copy or as a product's C
        # Of loads and products: the position, and how often memory may have changed before it.
        self.times: dict[Instruction, tuple[int, int]] = {}
        self._defined = defined
        self._held: dict[Operand, Content] = {}
        epoch = 0
        for position, op in enumerate(block.instructions):
            name = op.opcode.name
            if is_copy(op):
                self._held[op.operands[0]] = self.of((op.operands[1],))[0]
                continue
            if name == "product":
                a, b, c = (self.of(parts(operand)) for operand in op.operands[1:])
                self.products[op] = a, b, c
                self.observed.update(a, b)
            else:
                self.observed.update(self._held.get(r, r) for r in read(op))
            if name in ("product", "ldmatrix"):
                self.times[op] = position, epoch
                self._held.update(zip(parts(op.operands[0]), results_of(op), strict=True))
            else:
                self._held.update((register, (op, register)) for register in written(op))
                ordered = name == "ld" and op.opcode.which("acquire", "volatile")
                epoch += bool(not op.results or name in _ORDERING or ordered)

    def of(self, operands: Iterable[Operand]) -> Held:
        """Once the block is read, what they hold at its end."""
        return tuple(
            self._held.get(x) or (ZERO if _is_zero(original(x, self._defined)) else x)
            for x in operands
        )

    def writes(self, register: Operand) -> bool:
        return register in self._held
