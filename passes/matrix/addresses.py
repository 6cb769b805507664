"""Takes the address of a load apart, so that other lanes' addresses can be worked out.

Triton's swizzled addresses are linear over GF(2) in the bits of the thread's number. Where an
address is such a function plus something that the whole wave shares, any lane can compute any
other's. Otherwise only a constant offset is split off, and lanes must exchange the rest.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from ptxc.ir.editing import compute
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import (
    Address,
    Block,
    Function,
    Immediate,
    Instruction,
    Operand,
    Register,
    Variable,
)
from ptxc.ir.registers import Definitions, definitions, read

Table = list[int]  # a register's value in each thread
_WORD = 0xFFFFFFFF
_DEEPEST = 40
_PURE = frozenset(
    ("mov", "add", "sub", "mul", "mad", "shl", "shr", "and", "or", "xor", "not", "neg", "offset")
) | {"selp", "setp", "cvt", "min", "max", "rem", "div", "bfe"}


def _signed(x: int) -> int:
    return (x ^ 1 << 31) - (1 << 31)


def _field(x: int, start: int, length: int, is_signed: bool) -> int:
    start, length = start & 255, length & 255
    length = min(length, 32 - min(start, 31)) if is_signed else min(length, 32)
    field = x >> (min(start, 31) if is_signed else start) & (1 << length) - 1
    return field - (1 << length) if is_signed and length and field >> (length - 1) else field


_OPERATIONS: dict[str, Callable[..., int]] = {
    spelling: operation
    for stems, operation in (
        ("mov", int),
        ("add", operator.add),
        ("sub", operator.sub),
        ("neg", operator.neg),
        ("mul.lo", operator.mul),
        ("mad.lo", lambda x, y, z: x * y + z),
        ("and", operator.and_),
        ("or", operator.or_),
        ("xor", operator.xor),
        ("shl", lambda x, n: x << min(n, 32)),
        ("shr", operator.rshift),
        ("bfe", lambda x, start, length: _field(x, start, length, False)),
        ("setp.eq", operator.eq),
        ("setp.ne", operator.ne),
        ("selp", lambda x, y, test: x if test else y),
    )
    for spelling in (f"{stems}.{kind}32" for kind in "bus")
} | {
    "shr.s32": lambda x, n: _signed(x) >> n,
    "bfe.s32": lambda x, start, length: _field(x, start, length, True),
}


def mixed(patterns: tuple[int, ...], number: int) -> int:
    return reduce(operator.xor, (x for k, x in enumerate(patterns) if number >> k & 1), 0)


@dataclass(frozen=True)
class Place:
    """The sum of the roots, `offset` and, given patterns, `mixed(patterns, %tid.x) ^ flip`.

    With patterns the roots are the same in every lane; without, there is one root.
    """

    roots: tuple[Operand, ...]
    offset: int
    patterns: tuple[int, ...] = ()
    flip: int = 0
    generic: bool = False


class Addresses:
    def __init__(
        self, function: Function, flow: Flow, defined: Definitions, apart: set[Block], wave: int
    ) -> None:
        self.before: dict[Instruction, list[Instruction]] = {}  # copies to put before these
        self._flow, self._defined, self._apart = flow, defined, apart
        self._home = {op: (b, k) for b in flow.order for k, op in enumerate(b.instructions)}
        self._parameters = set(function.parameters)
        width = function.directives.get("reqntid", (1,))[0]
        self._bits = (width - 1).bit_length() if function.is_kernel and width % wave == 0 else 0
        self._tables: dict[Register, Table | None] = {}
        self._places: dict[Instruction, Place] = {}
        self._copies: dict[tuple[Instruction, Register], Register] = {}

    def place(self, load: Instruction) -> Place:
        if load not in self._places:
            address = load.operands[1]
            assert isinstance(address, Address)
            base = address.base or Immediate(0)
            found = self._linear(load, base, address.offset) if load.opcode.space else None
            self._places[load] = found or self.plain(load, base, address.offset)
        return self._places[load]

    def with_copies(self, ops: list[Instruction]) -> list[Instruction]:
        return [x for op in ops for x in (*self.before.get(op, ()), op)]

    def _source(self, operand: Operand, user: Instruction) -> Instruction | None:
        """The one instruction that writes a register, if it always runs before the user."""
        ops = self._defined.get(operand, ()) if isinstance(operand, Register) else ()
        if len(ops) != 1 or operand in self._parameters or ops[0] not in self._home:
            return None
        (first, early), (second, late) = self._home[ops[0]], self._home[user]
        dominated = self._flow.dominated
        before = early < late if first is second else dominated[second].start in dominated[first]
        return ops[0] if before and ops[0].operands[0] is operand else None

    def _lasting(self, operand: Operand, user: Instruction) -> Operand:
        """An operand that keeps the value which the user reads."""
        if not isinstance(operand, Register) or self._source(operand, user):
            return operand
        if (user, operand) not in self._copies:
            copy = Register(f"%.row.{len(self._copies)}", operand.type, operand.pointer)
            self._copies[user, operand] = copy
            move = compute(user, f"mov.b{operand.type.bits}", copy, operand)
            self.before.setdefault(user, []).append(move)
        return self._copies[user, operand]

    def _addends(self, operand: Operand, user: Instruction) -> tuple[Instruction, ...]:
        """The instruction that makes the operand by adding up its own, if there is one."""
        op = self._source(operand, user)
        if op is None or not op.opcode.types or op.opcode.types[0].kind == "f":
            return ()
        name, type = op.opcode.name, op.opcode.types[0]
        adds = name == "offset" or (name in ("add", "mov") and not op.opcode.modifiers)
        plain = all(isinstance(x, Register | Variable | Immediate) for x in op.operands[1:])
        return (op,) if adds and plain and type.lanes == 1 and type.bits >= 32 else ()

    def plain(self, load: Instruction, base: Operand, offset: int) -> Place:
        user = load
        while found := self._addends(base, user):
            first, *rest = found[0].operands[1:]
            if not all(isinstance(x, Immediate) and isinstance(x.value, int) for x in rest):
                break
            offset += sum(int(x.value) for x in rest if isinstance(x, Immediate))
            base, user = first, found[0]
        root = self._lasting(base, user)
        return Place((root,), _signed(offset & _WORD), generic=not load.opcode.space)

    def _linear(self, load: Instruction, base: Operand, offset: int) -> Place | None:
        if not self._bits:
            return None
        total, roots, terms = [0] * (1 << self._bits), [], [(base, load)]
        for operand, user in terms:
            if len(terms) < _DEEPEST and (found := self._addends(operand, user)):
                terms += ((x, found[0]) for x in found[0].operands[1:])
            elif table := self._table(operand, user, _DEEPEST):
                offset += table[0] if len(set(table)) == 1 else 0
                total = total if len(set(table)) == 1 else list(map(operator.add, total, table))
            elif self._is_uniform(operand):
                roots.append((operand, user))
            else:
                return None
        patterns = tuple(total[1 << k] ^ total[0] for k in range(self._bits))
        expected = [total[0]]
        for pattern in patterns:
            expected += [x ^ pattern for x in expected]
        varying = reduce(operator.or_, patterns)
        # A column of a row is added with an exclusive or.
        crowded = load.opcode.name == "ldmatrix" and varying & 15
        if expected != total or crowded or varying >> 31:
            return None
        offset = _signed(offset + (total[0] & ~varying) & _WORD)
        lasting = tuple(self._lasting(*root) for root in roots)
        return Place(lasting, offset, patterns, total[0] & varying)

    def _table(self, operand: Operand, user: Instruction, depth: int) -> Table | None:
        if isinstance(operand, Immediate) and isinstance(operand.value, int):
            return [operand.value & _WORD] * (1 << self._bits)
        op = self._source(operand, user)
        if op is None or not depth or not isinstance(operand, Register):
            return None
        if operand not in self._tables:
            self._tables[operand] = self._evaluate(op, depth - 1)
        return self._tables[operand]

    def _evaluate(self, op: Instruction, depth: int) -> Table | None:
        spelling, threads = op.opcode.spelling, range(1 << self._bits)
        if spelling in ("sreg.tid.x.u32", "sreg.laneid.u32"):
            return [k if "tid" in spelling else k & 31 for k in threads]
        broadcasts = spelling == "shfl.sync.idx.b32"
        if spelling not in _OPERATIONS and not broadcasts:
            return None
        sources = []
        for operand in op.operands[1:]:
            if (table := self._table(operand, op, depth)) is None:
                return None
            sources.append(table)
        if not broadcasts:
            return [x & _WORD for x in map(_OPERATIONS[spelling], *sources)]
        value, lane, bounds, members = sources
        whole = set(bounds) == {31} and set(members) == {_WORD}
        return [value[k & ~31 | lane[k] & 31] for k in threads] if whole else None

    def _is_uniform(self, operand: Operand) -> bool:
        """Whether it is made only of what a block shares, on paths that whole waves take."""
        if not isinstance(operand, Register):
            return isinstance(operand, Variable)
        found, seen = [operand], {operand}
        for register in found:
            for op in self._defined.get(register, ()):
                name = op.opcode.name
                given = name == "ld" and op.opcode.space == "param"
                given |= name == "sreg" and op.opcode.words[0] in ("ctaid", "nctaid", "ntid")
                if not (given or name in _PURE) or (
                    op in self._home and self._home[op][0] in self._apart
                ):
                    return False
                found += (r for r in read(op) if r not in seen)
                seen.update(read(op))
        return True


def split_off_offsets(function: Function) -> None:
    """Without a unit, `ldmatrix` instructions that differ by a constant still share their exchange
    of addresses, once they name the same register."""
    flow = Flow(function)
    addresses = Addresses(function, flow, definitions(function), set(), 1)
    for op in (op for block in flow.order for op in block.instructions):
        if op.opcode.name == "ldmatrix" and isinstance(address := op.operands[1], Address):
            place = addresses.plain(op, address.base or Immediate(0), address.offset)
            if isinstance(root := place.roots[0], Register):
                op.operands = op.operands[0], Address(root, place.offset)
    for block in flow.order:
        block.instructions = addresses.with_copies(block.instructions)
