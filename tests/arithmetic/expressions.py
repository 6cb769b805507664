"""Seeded integer expressions over narrow ranges, as PTX and as Python's integers.

LLVM picks instructions by the bits that it knows of a value. So each leaf is masked, shifted or
extended from 1 to 64 bits, most often to a width at which the choice changes.
"""

from __future__ import annotations

import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

THREADS, WORDS = 64, 4  # each thread has WORDS words of 64 bits to read
_WIDTHS = (1, 7, 8, 8, 9, 15, 16, 16, 17, 22, 23, 24, 24, 24, 25, 31, 32, 32, 33, 48, 63, 64)
_TESTS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


@dataclass(frozen=True)
class Value:
    text: str  # a register or a literal
    bits: int
    lanes: tuple[int, ...]  # unsigned

    def read(self, kind: str) -> tuple[int, ...]:
        return tuple(signed(x, self.bits) for x in self.lanes) if kind == "s" else self.lanes


def signed(x: int, bits: int) -> int:
    x &= (1 << bits) - 1
    return x - (1 << bits) if x >> bits - 1 else x


def inputs(seed: int) -> list[list[int]]:
    """Half are random. The others have bytes or halves that make carries and signs."""
    rng = random.Random(f"inputs {seed}")

    def word(thread: int) -> int:
        if thread % 2 == 0:
            return rng.getrandbits(64)
        size = rng.choice((8, 32, 32, 64))
        edges = (0, 1, 2, -1, -1, -2, 1 << size - 1, (1 << size - 1) - 1, rng.getrandbits(size))
        return sum(rng.choice(edges) % (1 << size) << at for at in range(0, 64, size))

    return [[word(thread) for _ in range(WORDS)] for thread in range(THREADS)]


def _quotient(x: int, y: int) -> int:
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


class Expression:
    """`lines` read at %own and %all, and leave `result`. They declare their own registers."""

    def __init__(self, seed: int, number: int, words: list[list[int]]) -> None:
        self.number, self.lines = number, []
        self._rng, self._words = random.Random(f"{seed} {number}"), words
        self._made: list[Value] = []
        # What all threads share is computed by other instructions than what each has of its own.
        self._shared = self._rng.choice((0, 0, 0, 0.3, 1))
        # Instructions are selected a block at a time, and later passes fold across blocks.
        self._cut = self._rng.choice((0, 0, 0, 0.25))
        depth = self._rng.choice((1, 1, 2, 2, 3))
        self.result = self._operation(self._rng.choice((16, 32, 32, 32, 64, 64)), depth)
        if self._rng.random() < 0.15:
            self.result = self._narrowed(self.result)

    def _emit(self, opcode: str, bits: int, rule: Callable, kind: str, *operands: Value) -> Value:
        lanes = map(rule, *(each.read(kind) for each in operands))
        return self._define(opcode, bits, lanes, ", ".join(each.text for each in operands))

    def _define(self, opcode: str, bits: int, lanes, operands: str) -> Value:
        name = f"%v{len(self.lines)}"
        type = "pred" if bits == 1 else f"b{bits}"
        self.lines.append(f".reg .{type} {name}; {opcode} {name}, {operands};")
        if bits > 1 and self._rng.random() < self._cut:
            self._end_block(name, bits)
        self._made.append(Value(name, bits, tuple(x % (1 << bits) for x in lanes)))
        return self._made[-1]

    def _end_block(self, name: str, bits: int) -> None:
        """With a store that never runs, and that keeps the value from sinking to its users."""
        line = len(self.lines)
        test = f".reg .pred %never{line}; setp.eq.u64 %never{line}, %all, {line};"
        self.lines.append(f"{test} @%never{line} st.volatile.global.b{bits} [%all], {name};")

    def _pick(self, *choices):
        return self._rng.choice(choices)

    def _width(self, bits: int) -> int:
        return self._pick(*(w for w in _WIDTHS if w <= bits), *self._rng.sample(range(1, bits), 4))

    def _number(self, value: int, bits: int = 32) -> Value:
        return Value(hex(value % (1 << bits)), bits, (value % (1 << bits),) * THREADS)

    def _constant(self, bits: int) -> Value:
        width = self._width(bits)
        small, random_bits = self._rng.randrange(-3, 12), self._rng.getrandbits(width)
        edge = self._pick(1 << width - 1, (1 << width) - 1, -1 << width - 1)
        return self._number(self._pick(0, 1, small, small, random_bits, edge), bits)

    # Leaves

    def _load(self, bits: int, size: int = 0, kind: str = "u") -> Value:
        size = size or bits
        word, at = self._rng.randrange(WORDS), self._rng.randrange(0, 64, size)
        is_shared = self._rng.random() < self._shared
        rows = [self._words[0]] * THREADS if is_shared else self._words
        lanes = [row[word] >> at & (1 << size) - 1 for row in rows]
        lanes = [signed(x, size) for x in lanes] if kind == "s" else lanes
        address = f"[{'%all' if is_shared else '%own'}+{8 * word + at // 8}]"
        return self._define(f"ld.global.nc.{kind}{size}", bits, lanes, address)

    def _narrowed(self, x: Value, width: int = 0, kind: str = "") -> Value:
        bits, kind = x.bits, kind or self._pick("u", "u", "s")
        width = width or self._width(bits)
        how = self._pick("mask", "mask", "shift", "field", "convert")
        if how == "convert" and width in (8, 16, 32) and width < bits:
            fit = (lambda v: signed(v, width)) if kind == "s" else (lambda v: v % (1 << width))
            return self._emit(f"cvt.{kind}{bits}.{kind}{width}", bits, fit, "u", x)
        if how == "shift":
            return self._shifted(x, "shr", kind, bits - width)
        at = self._pick(0, 0, self._rng.randint(0, bits - width), (bits - width) // 16 * 8)
        if how == "field" and bits > 16:
            fit = (lambda v: signed(v, width)) if kind == "s" else (lambda v: v % (1 << width))
            lanes = (fit(v >> at) for v in x.lanes)
            return self._define(f"bfe.{kind}{bits}", bits, lanes, f"{x.text}, {at}, {width}")
        if kind == "s":
            x = self._shifted(x, "shl", "b", bits - width - at)
            return self._shifted(x, "shr", "s", bits - width)
        x = self._shifted(x, "shr", self._pick("u", "s"), at)
        return self._logic("and", x, self._number((1 << width) - 1, bits))

    def _leaf(self, bits: int, width: int = 0, kind: str = "") -> Value:
        width, kind = width or self._width(bits), kind or self._pick("u", "u", "s")
        if width in (8, 16, 32) and width < bits and self._rng.random() < 0.5:
            return self._load(bits, width, kind)
        if width <= 32 < bits and self._rng.random() < 0.5:
            return self._resized(self._leaf(32, width, kind), bits, kind)
        return self._load(bits) if width == bits else self._narrowed(self._load(bits), width, kind)

    def _with_ones(self, bits: int) -> Value:
        """Some of its bits are known to be ones, and often a whole word."""
        x, how = self._leaf(bits), self._pick("not", "or", "choice")
        if how == "not":
            return self._emit(f"not.b{bits}", bits, operator.inv, "u", x)
        if how == "or":
            return self._logic("or", x, self._number(-1 << self._width(bits) - 1, bits))
        negative = (self._number(-self._rng.randint(1, 5000), bits) for _ in range(2))
        return self._selected(self._compared("lt", "u", x, self._leaf(bits)), *negative)

    def _value(self, bits: int, depth: int) -> Value:
        earlier = [each for each in self._made if each.bits == bits]
        if earlier and self._rng.random() < 0.12:
            return self._pick(*earlier)
        if depth <= 0 or self._rng.random() < 0.25:
            return self._with_ones(bits) if self._rng.random() < 0.1 else self._leaf(bits)
        result = self._operation(bits, depth)
        return self._narrowed(result) if self._rng.random() < 0.25 else result

    def _second(self, bits: int, depth: int) -> Value:
        return self._constant(bits) if self._rng.random() < 0.2 else self._value(bits, depth)

    # Single instructions

    def _shifted(self, x: Value, name: str, kind: str, amount: int | Value) -> Value:
        if amount == 0:
            return x
        by = amount if isinstance(amount, Value) else self._number(amount)
        shift = operator.lshift if name == "shl" else operator.rshift
        lanes = (shift(v, min(n, x.bits)) for v, n in zip(x.read(kind), by.lanes, strict=True))
        return self._define(f"{name}.{kind}{x.bits}", x.bits, lanes, f"{x.text}, {by.text}")

    def _logic(self, name: str, x: Value, y: Value) -> Value:
        return self._emit(f"{name}.b{x.bits}", x.bits, _LOGIC[name], "u", x, y)

    def _plain(self, name: str, x: Value, y: Value) -> Value:
        rule = getattr(operator, name.partition(".")[0])
        return self._emit(f"{name}.s{x.bits}", x.bits, rule, "u", x, y)

    def _resized(self, x: Value, bits: int, kind: str) -> Value:
        return self._emit(f"cvt.{kind}{bits}.{kind}{x.bits}", bits, int, kind, x)

    def _compared(self, name: str, kind: str, x: Value, y: Value) -> Value:
        return self._emit(f"setp.{name}.{kind}{x.bits}", 1, _TESTS[name], kind, x, y)

    def _selected(self, test: Value, x: Value, y: Value) -> Value:
        return self._emit(f"selp.b{x.bits}", x.bits, lambda a, b, p: a if p else b, "u", x, y, test)

    # Operations. Each gives a value of `bits` bits from operands of less depth.

    def _operation(self, bits: int, depth: int) -> Value:
        forms = [self._sum, self._product, self._product, self._division, self._bitwise]
        forms += [self._shift, self._choice, self._conversion, self._products, self._gathered]
        forms += [self._shared_logic, self._part_of_a_part]
        if bits > 16:
            forms += [self._carry_chain, self._carry_by_comparison, self._count]
        if bits == 32:
            forms += [self._special]
        return self._pick(*forms)(bits, depth - 1, self._pick("u", "u", "s"))

    def _sum(self, bits: int, depth: int, kind: str) -> Value:
        x, y = self._value(bits, depth), self._second(bits, depth)
        if bits == 32 and self._rng.random() < 0.1:
            name = self._pick("add", "sub")

            def saturated(a: int, b: int) -> int:
                return min(max(getattr(operator, name)(a, b), -(2**31)), 2**31 - 1)

            return self._emit(f"{name}.sat.s32", 32, saturated, "s", x, y)
        return self._plain(self._pick("add", "add", "sub"), x, y)

    def _product(self, bits: int, depth: int, kind: str) -> Value:
        half = self._pick("lo", "lo", "hi", *(["wide"] * 2 if bits > 16 else []))
        size = bits // 2 if half == "wide" else bits
        operands = [self._value(size, depth), self._second(size, depth)]
        if self._rng.random() < 0.6:
            operands.append(self._second(bits, depth))

        def rule(a: int, b: int, c: int = 0) -> int:
            return (a * b >> (bits if half == "hi" else 0)) + c

        name = "mul" if len(operands) == 2 else "mad"
        return self._emit(f"{name}.{half}.{kind}{size}", bits, rule, kind, *operands)

    def _division(self, bits: int, depth: int, kind: str) -> Value:
        near_24 = bits > 16 and self._rng.random() < 0.4
        x = self._leaf(bits, self._pick(22, 23, 24, 24), kind) if near_24 else None
        x = x or self._value(bits, depth)
        y = self._pick(self._constant, self._leaf, lambda _: self._leaf(bits, 3, kind))(bits)
        if 0 in y.lanes:  # PTX leaves that result open
            one = self._number(1, bits)
            y = self._logic("or", y, one) if y.text[0] == "%" else self._number(7, bits)
        if self._rng.random() < 0.5:
            return self._emit(f"div.{kind}{bits}", bits, _quotient, kind, x, y)
        return self._emit(
            f"rem.{kind}{bits}", bits, lambda a, b: a - b * _quotient(a, b), kind, x, y
        )

    def _bitwise(self, bits: int, depth: int, kind: str) -> Value:
        x = self._value(bits, depth)
        name, rule = self._pick(("not.b", operator.inv), ("neg.s", operator.neg), ("abs.s", abs))
        if self._rng.random() < 0.25:
            return self._emit(f"{name}{bits}", bits, rule, "s", x)
        return self._logic(self._pick(*_LOGIC), x, self._second(bits, depth))

    def _shift(self, bits: int, depth: int, kind: str) -> Value:
        known = self._pick(self._rng.randint(1, bits), self._rng.randrange(8, bits, 8))
        amount = known if self._rng.random() < 0.5 else self._leaf(32, self._pick(3, 5, 6, 7), "u")
        name, kind = self._pick(("shl", "b"), ("shr", kind))
        return self._shifted(self._value(bits, depth), name, kind, amount)

    def _choice(self, bits: int, depth: int, kind: str) -> Value:
        x, y = self._value(bits, depth), self._second(bits, depth)
        if self._rng.random() < 0.4:
            rule = self._pick(min, max)
            return self._emit(f"{rule.__name__}.{kind}{bits}", bits, rule, kind, x, y)
        test = self._compared(self._pick(*_TESTS), kind, x, y)
        sides = [self._pick(x, y, self._constant(bits), self._leaf(bits)) for _ in range(2)]
        return self._selected(test, *sides)

    def _conversion(self, bits: int, depth: int, kind: str) -> Value:
        x = self._value(self._pick(*(each for each in (16, 32, 64) if each != bits)), depth + 1)
        if x.bits < bits or self._rng.random() < 0.7:
            return self._resized(x, bits, kind)
        to = self._pick("u", "s")
        low = -1 << bits - 1 if to == "s" else 0
        opcode = f"cvt.sat.{to}{bits}.{kind}{x.bits}"
        return self._emit(opcode, bits, lambda v: min(max(v, low), low + 2**bits - 1), kind, x)

    def _products(self, bits: int, depth: int, kind: str) -> Value:
        """Nearly a dot product."""
        usual = self._pick(8, 8, 8, 16, 4)

        def factor() -> Value:
            is_odd = self._rng.random() < 0.12
            return self._leaf(bits) if is_odd else self._leaf(bits, usual, kind)

        total = self._second(bits, 0) if self._rng.random() < 0.5 else factor()
        for _ in range(self._rng.randint(2, 4)):
            term = self._plain("mul.lo", factor(), factor())
            join = self._pick("add", "add", "add", "add", "add", "mul.lo", "sub", "xor")
            total = (self._logic if join == "xor" else self._plain)(join, term, total)
        return self._narrowed(total, 8) if self._rng.random() < 0.3 else total

    def _gathered(self, bits: int, depth: int, kind: str) -> Value:
        """Nearly a permutation of bytes."""
        sources = [self._pick(self._load(bits), self._value(bits, depth)) for _ in range(2)]
        cuts = sorted({0, bits, *(self._rng.randrange(8, bits, 8) for _ in range(2))})
        pieces = []
        for start, end in pairwise(cuts):
            piece = self._pick(*sources)
            down = self._pick(0, self._rng.randrange(0, bits, 8), bits - (end - start))
            piece = self._shifted(piece, "shr", self._pick("u", "s"), down)
            piece = self._shifted(piece, "shl", "b", self._pick(start, start, 0))
            if self._rng.random() < 0.65:
                piece = self._logic("and", piece, self._number((1 << end) - (1 << start), bits))
            pieces.append(piece)
        total = pieces.pop()
        for piece in pieces:
            join = self._pick("or", "or", "or", "xor", "add")
            total = (self._plain if join == "add" else self._logic)(join, total, piece)
        return total

    def _shared_logic(self, bits: int, depth: int, kind: str) -> Value:
        """Logic on three values whose steps are used more than once, as in hash functions."""
        known = [self._value(bits, depth), self._load(bits), self._second(bits, 0)]
        for _ in range(self._rng.randint(3, 6)):
            x, y = self._pick(*known[-2:], known[0]), self._pick(*known)
            if self._rng.random() < 0.2 and x.text[0] == "%":
                x = self._emit(f"not.b{bits}", bits, operator.inv, "u", x)
            known.append(self._logic(self._pick(*_LOGIC), x, y))
        also = self._pick(*known[3:])
        return self._plain("add", known[-1], also) if self._rng.random() < 0.5 else known[-1]

    def _part_of_a_part(self, bits: int, depth: int, kind: str) -> Value:
        """Bytes and halves, which some GPUs select as they read an operand or write a result."""
        x = self._pick(self._load(32), self._value(32, depth))
        for _ in range(self._rng.randint(2, 4)):
            name, kind = self._pick(("shr", "s"), ("shr", "s"), ("shr", "u"), ("shl", "b"))
            x = self._pick(
                lambda x, n=name, k=kind: self._shifted(x, n, k, self._rng.randrange(8, x.bits, 8)),
                lambda x, n=name, k=kind: self._shifted(x, n, k, x.bits // 2),
                lambda x: self._resized(x, 48 - x.bits, self._pick("u", "s")),
                lambda x: self._narrowed(x, self._pick(8, x.bits // 2)),
                lambda x: self._plain("add", x, self._load(x.bits)),
            )(x)
        x = x if x.bits == bits else self._resized(x, bits, self._pick("u", "u", "s"))
        return self._logic("xor", x, self._load(bits))

    def _limb(self, bits: int, depth: int, name: str) -> Value:
        """Often itself a sum that wraps, or zero."""
        form = self._rng.random()
        if form < 0.3:
            return self._plain(name, self._load(bits), self._load(bits))
        return self._load(bits) if form < 0.6 else self._value(bits, depth)

    def _carry_chain(self, bits: int, depth: int, kind: str) -> Value:
        name, zero = self._pick("add", "add", "sub"), self._number(0, bits)
        links = [
            (
                self._limb(bits, depth, name),
                self._pick(zero, self._constant(bits), self._limb(bits, depth, name)),
                self._limb(bits, 0, name) if name == "add" and self._rng.random() < 0.25 else None,
            )
            for _ in range(self._rng.randint(1, 3))
        ]
        carries, results = [0] * THREADS, []
        for x, y, factor in (*links, (zero, zero, None)):
            suffix = "c" if results else ""
            opcode, terms, operands = f"{name}{suffix}.cc", x.lanes, (x, y)
            if factor:
                half = self._pick("lo", "hi")
                products = map(operator.mul, x.lanes, factor.lanes)
                terms = [(p >> (bits if half == "hi" else 0)) % 2**bits for p in products]
                opcode, operands = f"mad{suffix}.{half}.cc", (x, factor, y)
            sign = 1 if name == "add" else -1
            exact = [a + sign * (b + c) for a, b, c in zip(terms, y.lanes, carries, strict=True)]
            carries = [int(not 0 <= each < 2**bits) for each in exact]
            listed = ", ".join(each.text for each in operands)
            results.append(self._define(f"{opcode}.u{bits}", bits, exact, listed))
        return self._logic("xor", results[-1], self._pick(*results[:-1]))

    def _carry_by_comparison(self, bits: int, depth: int, kind: str) -> Value:
        """As C has to write it: `sum = x + carry; carry = sum < x`."""
        name, one, zero = self._pick("add", "add", "sub"), *(self._number(n, bits) for n in (1, 0))
        carry = self._second(bits, 0)
        for _ in range(self._rng.randint(1, 3)):
            x = self._limb(bits, depth, name)
            if bits == 64 and self._rng.random() < 0.4:
                low, high = self._load(32), self._limb(32, 0, name)
                lanes = (a | b << 32 for a, b in zip(low.lanes, high.lanes, strict=True))
                x = self._define("mov.b64", 64, lanes, f"{{{low.text}, {high.text}}}")
            total = self._plain(name, x, carry)
            test = self._compared("lt" if name == "add" else "gt", "u", total, x)
            carry = self._selected(test, one, zero)
        if self._rng.random() < 0.2:
            return self._selected(test, self._number(-(name == "add"), bits), total)
        return self._logic("xor", total, carry)

    def _count(self, bits: int, depth: int, kind: str) -> Value:
        x = self._value(bits, depth)
        if self._rng.random() < 0.2:
            return self._emit(
                f"brev.b{bits}", bits, lambda v: int(f"{v:0{bits}b}"[::-1], 2), "u", x
            )
        opcode, rule = self._pick(
            ("popc.b", int.bit_count),
            ("clz.b", lambda v: bits - v.bit_length()),
            (f"bfind.{kind}", lambda v: max(v, ~v).bit_length() - 1),
        )
        count = self._emit(f"{opcode}{bits}", 32, rule, opcode[-1], x)
        return count if bits == 32 else self._resized(count, bits, kind)

    def _special(self, bits: int, depth: int, kind: str) -> Value:
        x, y, z = self._value(32, depth), self._second(32, depth), self._second(32, depth)
        table, at, length = self._rng.getrandbits(8), *self._rng.sample(range(1, 32), 2)

        def part(v: int, at: int, size: int) -> int:
            return signed(v >> at, size) if kind == "s" else (v >> at) % 2**size

        def permuted(a: int, b: int, selectors: int) -> int:
            picks = [(selectors >> 4 * k & 15) for k in range(4)]
            found = [(a | b << 32) >> 8 * (pick & 7) & 255 for pick in picks]
            found = [v if p < 8 else 255 * (v >> 7) for v, p in zip(found, picks, strict=True)]
            return int.from_bytes(found, "little")

        def by_table(a: int, b: int, c: int, _: int) -> int:
            rows = [row for row in range(8) if table >> row & 1]
            return sum(
                (a if r & 4 else ~a) & (b if r & 2 else ~b) & (c if r & 1 else ~c) for r in rows
            )

        def dot(a: int, b: int, c: int) -> int:
            return c + sum(part(a, k, 8) * part(b, k, 8) for k in range(0, 32, 8))

        def inserted(a: int, b: int, *_: int) -> int:
            mask = (1 << length) - 1 << at
            return a << at & mask | b & ~mask

        selectors = self._pick(
            z, *(self._number(self._rng.getrandbits(16) & m) for m in (-1, 0x7777))
        )
        opcode, rule, reads, *rest = self._pick(
            (f"mad24.lo.{kind}32", lambda a, b, c: part(a, 0, 24) * part(b, 0, 24) + c, "u", z),
            (f"mul24.hi.{kind}32", lambda a, b: part(a, 0, 24) * part(b, 0, 24) >> 16, "u"),
            (f"sad.{kind}32", lambda a, b, c: abs(a - b) + c, kind, z),
            (f"dp4a.{kind}32.{kind}32", dot, "u", z),
            ("shf.l.wrap.b32", lambda a, b, n: (a | b << 32) << n % 32 >> 32, "u", z),
            ("shf.r.clamp.b32", lambda a, b, n: (a | b << 32) >> min(n, 32), "u", z),
            ("prmt.b32", permuted, "u", selectors),
            ("lop3.b32", by_table, "u", z, self._number(table)),
            ("bfi.b32", inserted, "u", self._number(at), self._number(length)),
        )
        return self._emit(opcode, 32, rule, reads, x, y, *rest)
