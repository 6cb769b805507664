"""Seeded random kernels of matrix loads and products, with their results worked out in NumPy.

The model follows the PTX manual's fragment tables. Each warp has its own part of shared memory,
so warps can be modelled one at a time, and every sum is exact.
"""

import random
from dataclasses import dataclass

import numpy as np

from tests.conformance.cases import Arg, Case
from tests.passes.matrix.rows import EXTRA, Rows

LANE = np.arange(32)
GROUP, QUAD = LANE // 4, LANE % 4
REGION = 4096  # bytes of shared memory for each warp
OPERANDS, TILES = 16, 4


@dataclass(frozen=True)
class Form:
    spelling: str
    element: str  # NumPy's name; bf16 is "bf16"
    sums: str
    a: int  # registers of each operand
    b: int
    c: int


FORMS = (
    Form("m16n8k16.row.col.f32.f16.f16.f32", "<f2", "<f4", 4, 2, 4),
    Form("m16n8k32.row.col.s32.s8.s8.s32", "i1", "<i4", 4, 2, 4),
    Form("m16n8k16.row.col.f16.f16.f16.f16", "<f2", "<f2", 4, 2, 2),
    Form("m16n8k16.row.col.satfinite.s32.s8.s8.s32", "i1", "<i4", 2, 1, 4),
    Form("m16n8k16.row.col.f32.bf16.bf16.f32", "bf16", "<f4", 4, 2, 4),
    Form("m16n8k8.row.col.f32.f16.f16.f32", "<f2", "<f4", 2, 1, 4),
    Form("m8n8k16.row.col.s32.u8.u8.s32", "u1", "<i4", 1, 1, 2),
    Form("m16n8k8.row.col.f32.tf32.tf32.f32", "<f4", "<f4", 4, 2, 4),
)


def decode(word, element):
    """A row of elements for each lane."""
    if element == "bf16":
        return (word.view("<u2").astype("<u4") << 16).view("<f4").reshape(32, -1).astype(float)
    if element == "<f4":
        word = word & 0xFFFFE000
    return word.view(element).reshape(32, -1).astype(float)


def multiply(form, a, b, c):
    # A quad's registers, side by side, are a stretch of one row of A or one column of B.
    a, b = ([decode(word, form.element).reshape(8, -1) for word in x] for x in (a, b))
    halves = form.a // form.b
    rows = np.vstack([np.hstack(a[half::halves]) for half in range(halves)])
    total = (rows @ np.hstack(b).T).reshape(halves, 32, 2)
    if form.sums != "<f2":
        total = total.transpose(0, 2, 1).reshape(-1, 32, 1)
    sums = (part + decode(word, form.sums) for part, word in zip(total, c, strict=True))
    return [np.ascontiguousarray(x.astype(form.sums)).view("<u4").ravel() for x in sums]


class Exited(Exception):
    pass


class Warp:
    def __init__(self, number, memory):
        self.number, self.memory, self.registers = number, memory, {}

    def __getitem__(self, name):
        return self.registers[name]

    def __setitem__(self, name, value):
        self.registers[name] = np.broadcast_to(value, 32).astype("<u4")

    def read(self, addresses, size):
        return sum(self.memory[addresses + k].astype("<u4") << 8 * k for k in range(size))


def braces(names):
    return "{" + ", ".join(names) + "}"


def run(statements, warp):
    for _, effect in statements:
        effect(warp)


def text(statements):
    return "\n".join(code for code, _ in statements)


class Generator:
    """A statement is its PTX, and a function that does the same to a Warp."""

    def __init__(self, seed):
        self.random, self.form = random.Random(seed), FORMS[seed % len(FORMS)]
        self.operands = [f"%x{k}" for k in range(OPERANDS)]
        size = self.form.c
        self.tiles = [[f"%s{t * size + k}" for k in range(size)] for t in range(TILES)]
        self.prologue, self.count = [], 0
        self.divergent = self.random.random() < 0.4
        self.rows, self.busy = Rows(self), self.random.choice((0, 0.5, 1, 1))

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def address(self, step):
        """The code for a multiple of `step`, the register that has it, and its value."""
        pick, own, pointer = self.random.choice, self.fresh("%t"), self.fresh("%t")
        steps = [self.fresh("%t") for _ in range(3)]
        flip, more = pick((0, 16, 32, 96)), pick((0, 512))
        if self.random.random() < 0.6:
            shift, mask = pick((5, 6)), pick((0, 16, 48))
            code = (
                f"shl.b32 {steps[0]}, %lane, {shift}; mul.lo.u32 {steps[1]}, %lane, {step};"
                f"and.b32 {steps[2]}, {steps[1]}, {mask | 15};"
                f"xor.b32 {own}, {steps[0]}, {steps[2]};"
            )
            offsets = (LANE << shift) ^ (LANE * step & (mask | 15))
        else:
            code, offsets = f"mul.lo.u32 {own}, %lane, {32 + step};", LANE * (32 + step)
        code += f"xor.b32 {(flipped := self.fresh('%t'))}, {own}, {flip};"
        moves = self.random.random() < 0.3
        if not moves and self.random.random() < 0.7:
            self.prologue.append(f"{code} add.u32 {pointer}, %region, {flipped};")
            code = ""
        else:
            code += f"add.u32 {pointer}, {'%moving' if moves else '%region'}, {flipped};"
            if moves and self.random.random() < 0.5:
                code += f"add.u32 {pointer}, {pointer}, 0;"  # so that it is written twice
        return code, pointer, more, lambda w: (offsets ^ flip) + more + moves * w["%moved"]

    def load_tiles(self, names, ways=("", "", ".trans")):
        code, pointer, more, value = self.address(16)
        trans, space = self.random.choice(ways) * (self.form.element != "<f4"), ".shared"
        if self.random.random() < 0.2:
            wide, generic, space = self.fresh("%w"), self.fresh("%w"), ""
            code += f"cvt.u64.u32 {wide}, {pointer}; cvta.shared.u64 {generic}, {wide};"
            pointer = generic

        def effect(w):
            for tile, name in enumerate(names):
                rows = value(w)[8 * tile :]
                if trans:
                    low, high = (w.read(rows[2 * QUAD + k] + 2 * GROUP, 2) for k in (0, 1))
                    w[name] = low | high << 16
                else:
                    w[name] = w.read(rows[GROUP] + 4 * QUAD, 4)

        shape = f"m8n8.x{len(names)}{trans}{space}.b16"
        return f"{code} ldmatrix.sync.aligned.{shape} {braces(names)}, [{pointer}+{more}];", effect

    def load_words(self, names):
        in_bytes = self.form.element[-1] == "1" and self.random.random() < 0.5
        code, pointer, more, value = self.address(1 if in_bytes else 4)
        gaps = [self.random.choice((16 * k, 16 * k, 200)) for k in range(len(names))]
        for name, gap in zip(names, gaps, strict=True):
            if not in_bytes:
                code += f"ld.shared.b32 {name}, [{pointer}+{more + gap}];"
                continue
            a, b, c, d, low, high = (self.fresh("%t") for _ in range(6))
            for k, byte in enumerate((a, b, c, d)):
                code += f"ld.shared.b8 {byte}, [{pointer}+{more + gap + 64 * k}];"
            code += f"prmt.b32 {low}, {a}, {b}, 0x3340; prmt.b32 {high}, {c}, {d}, 0x3340;"
            code += f"prmt.b32 {name}, {low}, {high}, 0x5410;"

        def effect(w):
            for name, gap in zip(names, gaps, strict=True):
                step = 64 if in_bytes else 1
                w[name] = sum(w.read(value(w) + gap + step * k, 1) << 8 * k for k in range(4))

        return code, effect

    def load(self, names):
        return (self.load_tiles if self.random.random() < 0.7 else self.load_words)(names)

    def fragment(self, size):
        if self.random.random() < 0.15:
            return self.random.sample(self.operands, size)
        start = self.random.randrange(0, OPERANDS, size)
        return self.operands[start : start + size]

    def product(self, d, a, b, c):
        def effect(w):
            inputs = ([w[name] for name in names] for names in (a, b, c))
            w.registers.update(zip(d, multiply(self.form, *inputs), strict=True))

        operands = ", ".join(map(braces, (d, a, b, c)))
        return f"mma.sync.aligned.{self.form.spelling} {operands};", effect

    def copy(self, names, sources):
        def effect(w):
            for name, source in zip(names, sources, strict=True):
                w[name] = 0 if source == "0" else w[source]

        return "".join(f"mov.b32 {x}, {y};" for x, y in zip(names, sources, strict=True)), effect

    def products(self):
        """Products that share their A, as real kernels have, with other things between them."""
        chance, form = self.random.random, self.form
        a = self.fragment(form.a)
        found = [self.load(a)] if chance() < 0.5 else []
        first, used_at_once = self.random.choice((0, 2)), chance() < 0.3
        if chance() < 0.25:
            start = self.random.randrange(0, OPERANDS, 4 * form.b)
            names = self.operands[start : start + 4 * form.b]
            found += (
                self.load_tiles(names[k : k + 4], [".trans"]) for k in range(0, len(names), 4)
            )
            columns = [names[k : k + form.b] for k in range(0, len(names), form.b)]
            found += (self.product(d, a, b, d) for d, b in zip(self.tiles, columns, strict=True))
            return text(found), lambda w: run(found, w)
        for d in self.random.choice(
            (self.tiles[first : first + 2], self.tiles, [self.tiles[first]])
        ):
            b = self.fragment(form.b)
            if chance() < 0.5:
                found.append(self.load(b))
            if chance() < 0.15:
                found.append(self.other())
            c = d if chance() < 0.9 else self.random.choice(self.tiles)
            found.append(self.product(d, a, b, c))
            found += [self.note(d[0])] * used_at_once
        return text(found), lambda w: run(found, w)

    def note(self, name):
        def effect(w):
            w["%note"] = w["%note"] * 3 + w[name]

        return f"mad.lo.u32 %note, %note, 3, {name};", effect

    def other(self):
        pick = self.random.choice
        tile, operand = pick(self.tiles), pick(self.operands)
        sum_, some = pick(tile), pick((1, len(tile), len(tile)))

        def store(w):
            w.memory[: 32 * 64].view("<u4")[LANE * 16] = w[operand]

        def move(w):
            w["%moved"] = w["%moved"] ^ 1024

        sync = "bar.warp.sync -1;"
        return pick(
            (
                self.copy(tile[:some], ["0"] * some),
                self.copy(tile[:some], pick(self.tiles)[:some]),
                self.copy([operand], [pick(self.operands)]),
                (f"{sync} st.shared.b32 [%line], {operand}; {sync}", store),
                ("xor.b32 %moved, %moved, 1024; add.u32 %moving, %region, %moved;", move),
                self.note(sum_),
            )
        )

    def loop(self, depth):
        body, left, top, end = self.block(depth), *map(self.fresh, ("%t", "TOP", "END"))
        ragged, tests_first = (
            self.divergent and self.random.random() < 0.5,
            self.random.random() < 0.5,
        )
        count = f"add.u32 {left}, {'%warp, 1' if ragged else '%one, 1'};"
        test = f"setp.eq.u32 %p, {left}, 0; @%p bra {end};"
        steps = f"{text(body)} sub.u32 {left}, {left}, 1;"
        inside = f"{test} {steps}" if tests_first else f"{steps} {test}"

        def effect(w):
            for _ in range(w.number + 1 if ragged else 2):
                run(body, w)

        return f"{count}\n{top}: {inside} bra {top};\n{end}:", effect

    def choice(self, depth):
        sides, other, end = (self.block(depth), self.block(0)), *map(self.fresh, ("ELSE", "END"))
        by_warp, number = self.divergent and self.random.random() < 0.7, self.random.randrange(2)
        code = (
            f"setp.ne.u32 %p, {'%warp' if by_warp else '%one'}, {number}; @%p bra {other};\n"
            f"{text(sides[0])} bra {end};\n{other}: {text(sides[1])}\n{end}:"
        )
        return code, lambda w: run(sides[(w.number if by_warp else 1) != number], w)

    def leave(self):
        number = self.random.randrange(2)

        def effect(w):
            if w.number == number:
                raise Exited

        return f"setp.eq.u32 %p, %warp, {number}; @%p exit;", effect

    def block(self, depth):
        makers = [self.products] * 5 + [self.other, lambda: self.load(self.fragment(4))]
        if depth:
            makers += [lambda: self.loop(depth - 1)] * 4 + [lambda: self.choice(depth - 1)]
        found = []
        for _ in range(self.random.randint(1, 3)):
            found.append(self.random.choice(makers)())
            found += self.rows.some() if self.random.random() < self.busy else []
        return found + ([self.leave()] if self.divergent and self.random.random() < 0.05 else [])


def shared_data(form, seed, size):
    generator = np.random.default_rng(seed)
    if form.element[-1] == "1":
        return generator.integers(0, 256, size, np.uint8)
    values = generator.integers(-1, 2, size // 2).astype("<f4")
    if form.element == "<f4":
        # With noise in the bits that tf32 ignores.
        return (
            values[: size // 4].view("<u4") | generator.integers(0, 1 << 13, size // 4, "<u4")
        ).view("u1")
    halves = (
        values.astype("<f2") if form.element == "<f2" else (values.view("<u4") >> 16).astype("<u2")
    )
    return halves.view(np.uint8)


def case(seed):
    g = Generator(seed)
    sums = [name for tile in g.tiles for name in tile]
    program = [g.load_tiles(g.operands[k : k + 4]) for k in range(0, OPERANDS, 4)]
    program += [
        g.copy(sums, ["0"] * len(sums)),
        g.rows.start(),
        *g.block(2),
        g.loop(0),
        *g.block(0),
    ]
    program += g.rows.end()
    warps, results = g.random.randint(1, 4), [*sums, *EXTRA, "%note"]
    bounds = g.random.choice((*[f".reqntid {32 * warps}"] * 4, f".maxntid {32 * warps}", ""))
    # A reduction would count twice if an idle half of a wave ran as a copy of the other.
    counts = g.random.random() < 0.2
    data = shared_data(g.form, seed, warps * REGION)
    expected = np.zeros((warps, len(results) + 1, 32), "<u4")
    for number in range(warps):
        warp = Warp(number, data[number * REGION : (number + 1) * REGION].copy())
        warp["%moved"] = warp["%note"] = 0
        try:
            run(program, warp)
        except Exited:
            continue
        expected[number] = [*(warp[name] for name in results), np.full(32, counts)]
    stores = (f"st.global.b32 [%out+{128 * k}], {name};" for k, name in enumerate(results))
    ptx = TEMPLATE.format(
        bounds=bounds,
        count=g.count + 1,
        stride=128 * (len(results) + 1),
        body="\n".join((*g.prologue, text(program), *stores)),
        last=f"red.global.add.u32 [%out+{128 * len(results)}], 1;" if counts else "",
    )
    out = Arg(True, bytes(expected.nbytes), "u32", expected.tobytes())
    args = (out, Arg(True, data.tobytes()))
    return Case(
        f"matrix program {seed}", "matrix", ptx, "k", (1, 1, 1), (32 * warps, 1, 1), 0, args
    )


TEMPLATE = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 out, .param .u64 data) {bounds}
{{
.shared .align 128 .b8 memory[16384];
.reg .b32 %x<16>, %s<16>, %t<{count}>, %lane, %warp, %one, %note, %moved, %moving, %region, %line;
.reg .b32 %thread, %base, %start, %left, %to, %own, %e<6>;
.shared .align 16 .b8 private[4096];
.reg .b64 %w<{count}>, %out, %in;
.reg .b16 %h<{count}>;
.reg .pred %p, %q<{count}>;
ld.param.u64 %out, [out];
ld.param.u64 %in, [data];
mov.u32 %thread, %tid.x;
mov.u32 %one, %nctaid.x;
and.b32 %lane, %thread, 31;
shr.u32 %warp, %thread, 5;
mov.u32 %base, memory;
shl.b32 %start, %warp, 12;
add.u32 %region, %base, %start;
mad.lo.u32 %line, %lane, 64, %region;
mad.lo.u32 %to, %lane, 128, %region;
mad.wide.u32 %in, %thread, 128, %in;
mad.wide.u32 %out, %warp, {stride}, %out;
mad.wide.u32 %out, %lane, 4, %out;
mov.u32 %own, private;
mad.lo.u32 %own, %thread, 32, %own;
mov.u32 %left, 8;
FILL:
ld.global.v4.b32 {{%x0, %x1, %x2, %x3}}, [%in];
st.shared.v4.b32 [%to], {{%x0, %x1, %x2, %x3}};
add.u64 %in, %in, 16;
add.u32 %to, %to, 16;
sub.u32 %left, %left, 1;
setp.ne.u32 %p, %left, 0;
@%p bra FILL;
bar.sync 0;
mov.u32 %note, 0;
mov.u32 %moved, 0;
mov.u32 %moving, %region;
{body}
{last}
ret;
}}
"""
