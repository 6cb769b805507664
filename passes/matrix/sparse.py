"""Turn each `mma.sp` into one or two dense products, on a matrix A with its zeros put back.

Needs SSA form and a settled schedule. Afterwards no `mma` is sparse. NVIDIA never multiplies the
elements of B that the metadata passes over, so where B holds an infinity or a NaN the wave takes
another path: there a gap in A is -0, and `mma.gaps` skips it.

Counted in 32-bit words, all types have one layout: lane `4g + t` holds the words `t`, `t + 4`, ...
of rows `g` and `g + 8`, and each stored word stands for two dense ones.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ptxc.ir.builder import Builder, Source
from ptxc.ir.nodes import Function, Immediate, Instruction, Operand, Register, Vector
from ptxc.ir.registers import items
from ptxc.ir.types import B32
from ptxc.passes.prepare.ssa import outside_ssa
from ptxc.passes.traversal import each_function, instructions

_QUAD = 0x1C03  # `shfl`'s bounds for groups of four lanes
# For a word of each float type: its sign bits, its other bits that count, and those that are all
# set in an infinity or a NaN.
_FLOATS = {
    "f16": (0x80008000, 0x7FFF7FFF, 0x7C007C00),
    "bf16": (0x80008000, 0x7FFF7FFF, 0x7F807F80),
    "tf32": (0x80000000, 0x7FFFE000, 0x7F800000),
    "e4m3": (0x80808080, 0x7F7F7F7F, 0x7F7F7F7F),
    "e5m2": (0x80808080, 0x7F7F7F7F, 0x7C7C7C7C),
}


@each_function
def expand_sparse_products(function: Function) -> None:
    if not any(map(_is_sparse, instructions(function))):
        return
    with outside_ssa(function):
        expansion = _Expansion(function)
        for op in (op for block in list(function.blocks) for op in expansion.reopen(block)):
            if _is_sparse(op):
                expansion.expand(op)
            else:
                expansion.ops.append(op)


def _is_sparse(op: Instruction) -> bool:
    return op.opcode.name == "mma" and bool(op.opcode.which("sp", "sp::ordered_metadata"))


class _Expansion(Builder):
    def expand(self, op: Instruction) -> None:
        self.d, self.a, self.b, self.c = map(items, op.operands[:4])
        self.metadata, selector = op.operands[4:]
        assert isinstance(selector, Immediate)
        self.selector = int(selector.value)
        if op.opcode.types[1].kind != "f":
            self.multiply(gaps=False)
            return
        usual, careful, after = (self.block() for _ in range(3))
        self.do("branch", self.is_unbounded(), careful, usual)
        for side in (usual, careful):
            self.enter(side)
            self.multiply(gaps=side is careful)
            self.do("bra", after)
        self.enter(after)

    def is_unbounded(self) -> Register:
        """Whether any lane of the wave has an infinity or a NaN in B."""
        signs, _, exponents = _FLOATS[self.at.opcode.types[2].name]
        carries: Source = 0
        for word in self.b:
            carried = self.make("add.u32", self.make("and.b32", word, exponents), signs - exponents)
            carries = self.make("or.b32", carried, carries)
        return self.make(
            "wave.any.pred", self.test("ne.u32", self.make("and.b32", carries, signs), 0)
        )

    def multiply(self, gaps: bool) -> None:
        # Most modules have no matrices, and need not wait for this import.
        from ptxc.ir.fragments import shape_of

        opcode, count = self.at.opcode, len(self.b) // 2
        m, n, k = shape_of(opcode)
        words = ("mma", *(["gaps"] * gaps), "sync.aligned", f"m{m}n{n}k{k // count}", "row.col")
        dense = ".".join((*words, *(type.name for type in opcode.types)))
        a, saturates = self.spread(gaps), "satfinite" in opcode.modifiers
        # Only the whole sum saturates.
        sums = (Immediate(0),) * len(self.c) if saturates else self.c
        for step in range(count):
            results = tuple(self.register(B32) for _ in self.d)
            operands = results, a[4 * step : 4 * step + 4], self.b[2 * step : 2 * step + 2], sums
            self.write(dense, *map(Vector, operands))
            sums = results
        if saturates:
            pairs = zip(sums, self.c, strict=True)
            sums = tuple(self.make("add.sat.s32", *pair) for pair in pairs)
        for result, value in zip(self.d, sums, strict=True):
            self.copy(result, value, B32)

    def spread(self, gaps: bool) -> tuple[Operand, ...]:
        """The registers of the dense A."""
        stored: Sequence[Operand] = [self.marked(word) for word in self.a] if gaps else self.a
        t = self.make("and.b32", self.make("sreg.laneid.u32"), 3)
        pair, odd = self.make("shr.u32", t, 1), self.make("and.b32", t, 1)
        dense = []
        for column, row in itertools.product(range(len(self.b)), range(2)):
            place = self.make("add.u32", pair, 2 * (column & 1))
            word = self.from_lane(stored[row + (column & 2)], place)
            if self.at.opcode.types[1].bits >= 16:
                # A group of four halves is two dense words, and a lane has two rows' indices.
                holder = self.selector * len(self.b) // 2 + column // 2
                at = self.make("mad.lo.u32", place, 4, 16 * row)
                word = self.place(word, 16, holder, at, self.make("mul.lo.s32", odd, -32))
            else:
                # A group of four bytes is one dense word, and a lane has one row's indices.
                holder = 2 * self.selector + (column & 2) + row
                at = self.make("mad.lo.u32", t, 4, 16 * (column & 1))
                word = self.make("shr.u32", word, self.make("shl.b32", odd, 4))
                word = self.place(word, 8, holder, at, 0)
            signs = _FLOATS[self.at.opcode.types[1].name][0] if gaps else 0
            dense.append(self.make("xor.b32", word, signs) if gaps else word)
        return tuple(dense)

    def marked(self, word: Operand) -> Register:
        """With each zero made positive, and then every sign flipped, as `spread` does again."""
        signs, magnitudes, _ = _FLOATS[self.at.opcode.types[1].name]
        nonzero = self.make("add.u32", self.make("and.b32", word, magnitudes), ~signs)
        kept = self.make("and.b32", word, self.make("or.b32", nonzero, ~signs))
        return self.make("xor.b32", kept, signs)

    def place(self, word: Operand, bits: int, holder: int, at: Operand, offset: Source) -> Register:
        """The word's first two elements, where the four bits `at` of the metadata put them.

        A shift by too much, or by a negative amount, gives zero.
        """
        indices = self.make("shr.u32", self.from_lane(self.metadata, holder), at)
        parts = []
        for k in range(2):
            shift = self.make("mad.lo.s32", self.make("bfe.u32", indices, 2 * k, 2), bits, offset)
            parts.append(self.make("shl.b32", self.make("bfe.u32", word, bits * k, bits), shift))
        return self.make("or.b32", *parts)

    def from_lane(self, word: Operand, lane: Source) -> Register:
        return self.make("shfl.sync.idx.b32", word, lane, _QUAD, -1)
