"""Turn each `wgmma` into `ldmatrix` and `mma`, with which every warp computes its own 16 rows.

Needs blocks, and registers that may be written twice. Afterwards no `wgmma` is left: a product is
complete where it is issued. But a thread that has waited for a product knows that all four warps
have read its operands, and CUTLASS lets one thread give the buffer back for all. So the four are
brought together, by a `warpgroup.meet`, before any of them can tell another thread anything.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ptxc.grammar.effects import effects
from ptxc.ir.builder import Builder
from ptxc.ir.nodes import Function, Immediate, Instruction, Operand, Sink, Special, Vector
from ptxc.ir.registers import items
from ptxc.ir.types import B32
from ptxc.passes.analysis.values import Values
from ptxc.passes.matrix.descriptors import Matrix
from ptxc.passes.schedule.waits import needs_block
from ptxc.passes.traversal import each_function, instructions

# What each bit of a thread's number adds to the row, group and chunk that it names to `ldmatrix`,
# whose four tiles are then in the order of `mma`'s registers.
_ROWS = ((1, 0, 0), (2, 0, 0), (4, 0, 0))
_A = (*_ROWS, (0, 1, 0), (0, 0, 1), (0, 2, 0), (0, 4, 0))
_B = (*_ROWS, (0, 0, 1), (0, 1, 0))
_SIGNS = {8: 0x80808080, 16: 0x80008000, 32: 0x80000000}


@each_function
def expand_warpgroup_products(function: Function) -> None:
    if not any(op.opcode.name == "wgmma" for op in instructions(function)):
        return
    b = _Expansion(function)
    for block in list(function.blocks):
        unmet = False
        for op in b.reopen(block):
            does = effects(op.opcode)
            if op.opcode.name == "wgmma":
                if "mma_async" in op.opcode.modifiers:
                    b.expand(op)
                    unmet = True
                continue
            if unmet and (does.writes or does.barrier or does.calls or does.ends):
                unmet = False
                if not needs_block(op) or "cluster" in op.opcode.modifiers:
                    b.do("warpgroup.meet")
            b.ops.append(op)


class _Expansion(Builder):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.values = Values(function)

    def expand(self, op: Instruction) -> None:
        # Most modules have no matrices, and need not wait for this import.
        from ptxc.ir.fragments import shape_of

        opcode, (d, a, b, *rest) = op.opcode, op.operands
        _, n, k = shape_of(opcode)
        sparsity = rest[:2] if "sp" in opcode.modifiers else []
        keep, *constants = rest[len(sparsity) :]
        numbers = [int(x.value) for x in constants if isinstance(x, Immediate)]
        scales, transposed = numbers[:2], [0, 0, *numbers[2:]][-2:]
        lane, warp = (self.make("mov.u32", Special(name)) for name in ("laneid", "warpid"))
        thread = self.make("mad.lo.u32", warp, 32, lane)
        if isinstance(a, Vector):
            rows = a.items
        else:
            rows = self.load(Matrix(self, self.values, a, bool(transposed[0]), thread, _A), 4, 0, 0)
        if len(set(scales)) == 2:
            rows = tuple(self.make("xor.b32", x, _SIGNS[opcode.types[1].bits]) for x in rows)
        sums = self.start(items(d), keep)
        columns = self.columns(
            Matrix(self, self.values, b, bool(transposed[1]), thread, _B),
            n // 8,
            4 if sparsity else 2,
        )
        words = (word for word in opcode.words if word in ("sp", "satfinite", "and", "popc"))
        types = (type.name for type in (*opcode.types, opcode.types[0]))
        spelling = ".".join(("mma", *words, f"sync.aligned.m16n8k{k}.row.col", *types))
        count = len(sums) * 8 // n
        for group, fragment in enumerate(columns):
            own = Vector(sums[group * count : (group + 1) * count])
            self.write(spelling, own, Vector(rows), fragment, own, *sparsity)

    def start(self, sums: tuple[Operand, ...], keep: Operand) -> tuple[Operand, ...]:
        """Clear the sums unless they are to be kept."""
        sums = tuple(self.make("mov.b32", 0) if type(x) is Sink else x for x in sums)
        known = self.truth(keep)
        if known is None:
            clear, after = self.block(), self.block()
            self.do("branch", keep, after, clear)
            self.enter(clear)
        for register in () if known else sums:
            self.copy(register, 0, B32)
        if known is None:
            self.do("bra", after)
            self.enter(after)
        return sums

    def truth(self, test: Operand) -> bool | None:
        """Inline assembly can take no predicate, so there a constant is compared with zero."""
        if (known := self.values.constant(test)) is not None:
            return bool(known)
        op = self.values.maker(test)
        if not op or not re.fullmatch(r"setp\.(eq|ne)\.[bus]32", op.opcode.spelling):
            return None
        x, y = map(self.values.word, op.operands[1:3])
        return None if x is None or y is None else (x == y) == ("eq" in op.opcode.modifiers)

    def load(self, matrix: Matrix, count: int, group: int, chunk: int) -> tuple[Operand, ...]:
        words = tuple(self.register(B32) for _ in range(count))
        spelling = f"ldmatrix.sync.aligned.m8n8.x{count}{'.trans' * matrix.transposed}.shared.b16"
        self.write(spelling, Vector(words), matrix.rows(group, chunk))
        return words

    def columns(self, matrix: Matrix, groups: int, chunks: int) -> Iterator[Vector]:
        """B's fragment for each 8 columns, loaded only as it is asked for."""
        for group in range(0, groups, 2):
            count = min(4, 2 * (groups - group))
            loaded = [self.load(matrix, count, group, k) for k in range(0, chunks, 2)]
            for at in range(0, count, 2):
                yield Vector(tuple(word for words in loaded for word in words[at : at + 2]))
