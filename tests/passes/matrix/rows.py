"""Random work on the two rows that a lane has of a tile, as scaling and softmax do it.

It mostly treats both rows alike, and now and then not. It works on the bits of the sums, so it is
exact, and it gives the products only numbers that they could have had anyway.
"""

import numpy as np

LANE = np.arange(32)
EXTRA = [f"%e{k}" for k in range(6)]  # three couples of registers
PRIVATE = 8  # words of shared memory that each thread has to itself, at %own
ARITHMETIC = {
    "mad.lo.u32 {}, {}, 3, {};": lambda x, y: x * 3 + y,
    "mad.lo.u32 {}, {}, 5, {};": lambda x, y: x * 5 + y,
    "sub.u32 {}, {}, {};": np.subtract,
    "xor.b32 {}, {}, {};": np.bitwise_xor,
    "max.u32 {}, {}, {};": np.maximum,
}


def assign(code, name, value):
    return code, lambda w: w.__setitem__(name, value(w))


class Rows:
    """Each kind of work gives a list of statements for either row."""

    def __init__(self, generator):
        self.g, self.pick, self.chance = generator, generator.random.choice, generator.random.random

    def start(self):
        code = "".join(f"mad.lo.u32 {x}, %lane, {k}, %warp;" for k, x in enumerate(EXTRA))
        code += "".join(f"st.shared.b32 [%own+{4 * k}], %lane;" for k in range(PRIVATE))

        def effect(w):
            w["%lane"], w["%one"], w["%warp"] = LANE, 1, w.number
            for k, name in enumerate(EXTRA):
                w[name] = LANE * k + w.number
            for k in range(PRIVATE):
                w[k] = LANE

        return code, effect

    def end(self):
        names = [self.g.fresh("%t") for _ in range(PRIVATE)]
        return [x for k, t in enumerate(names) for x in (self.private(t, k), self.g.note(t))]

    def private(self, name, word):
        return assign(f"ld.shared.b32 {name}, [%own+{4 * word}];", name, lambda w: w[word])

    def some(self):
        kinds = [self.arithmetic] * 4 + [self.scale, self.shuffle, self.choose] * 2
        kinds += [self.halves, self.wide, self.store, self.reload, self.floats]
        found = []
        for _ in range(self.g.random.randint(2, 10)):
            first, second = self.pick(kinds)()
            between = [self.g.other()] if self.chance() < 0.1 else []
            found += first + between + second if self.chance() < 0.8 else second + between + first
        return found

    def both(self, choices):
        first = self.pick(choices)
        return first, first if self.chance() < 0.93 else self.pick(choices)

    def fresh(self, stem="%t"):
        return self.g.fresh(stem), self.g.fresh(stem)

    def extra(self):
        k = self.pick((0, 2, 4))
        return EXTRA[k], EXTRA[k + 1]

    def sums(self):
        tile = self.pick(self.g.tiles)
        k = self.g.random.randrange(len(tile) // 2)
        return tile[k], tile[k + len(tile) // 2]

    def source(self):
        odd = self.both(["%lane", "%one", "%warp", "%note", *EXTRA])
        return self.pick([self.sums()] * 5 + [self.extra()] * 3 + [odd, self.extra()[::-1]])

    def arithmetic(self, given=None):
        to = self.extra()
        kept = to if self.chance() < 0.8 else self.source()
        rows = zip(self.both(list(ARITHMETIC)), to, kept, given or self.source(), strict=True)
        return [
            [assign(op.format(d, x, y), d, lambda w, op=op, x=x, y=y: ARITHMETIC[op](w[x], w[y]))]
            for op, d, x, y in rows
        ]

    def then_add(self, rows, names):
        """With a product's sums, so that the work is worth doing in the unit's layout."""
        for row, name, sum_ in zip(rows, names, self.sums(), strict=True):
            row.append(
                assign(
                    f"add.u32 {name}, {name}, {sum_};", name, lambda w, x=name, y=sum_: w[x] + w[y]
                )
            )
        return [x + y for x, y in zip(rows, self.arithmetic(names), strict=True)]

    def scale(self):
        """From shared memory: for each row, or one for both."""
        addresses = [self.g.address(4)] * 2
        if self.chance() < 0.3:
            addresses[1] = self.g.address(4)
        names, rows = self.fresh(), []
        gaps = (0, self.pick((0, 0, 4, 208)))
        for name, size, gap, (code, pointer, more, value) in zip(
            names, self.both((1, 2, 4, 4)), gaps, addresses, strict=True
        ):
            code += f"ld.shared.u{8 * size} {name}, [{pointer}+{more + gap}];"
            rows.append([assign(code, name, lambda w, v=value, g=gap, n=size: w.read(v(w) + g, n))])
        return self.then_add(rows, names)

    def reload(self):
        names, words = self.fresh(), [self.pick(range(PRIVATE)) for _ in range(2)]
        if self.chance() < 0.5:
            return self.then_add(
                [[self.private(*x)] for x in zip(names, words, strict=True)], names
            )
        first = words[0] & -2

        def effect(w):
            w[names[0]], w[names[1]] = w[first], w[first + 1]

        code = f"ld.shared.v2.b32 {{{names[0]}, {names[1]}}}, [%own+{4 * first}];"
        one, other = self.then_add([[], []], names)
        return [(code, effect), *one, *other], []

    def store(self):
        (a, b), (c, d) = self.pick((self.sums, self.extra))(), self.sums()
        vectors = self.pick(
            ([[a, c, b, d]], [[a, b]], [[a, c], [b, d]], [[a], [b]], [[b, a, c, d]])
        )
        rows = [[], []]
        for row, names in zip(rows, vectors, strict=False):
            at = self.g.random.randrange(0, PRIVATE, len(names))

            def effect(w, names=names, at=at):
                for k, name in enumerate(names):
                    w[at + k] = w[name]

            data = f"v{len(names)}.b32 [%own+{4 * at}], {{{', '.join(names)}}}"
            alone = f"b32 [%own+{4 * at}], {names[0]}"
            row.append((f"st.shared.{data if names[1:] else alone};", effect))
        return rows

    def shuffle(self):
        names, rows = self.fresh(), []
        forms = self.both(
            [(x, bounds) for x in (1, 2, 3, 4, 8, 17, 30) for bounds in (31, 31, 0x1C1F)]
        )
        for name, source, (flips, bounds) in zip(names, self.source(), forms, strict=True):
            last = 31 if bounds == 31 else LANE | 3
            lanes = np.where(LANE ^ flips <= last, LANE ^ flips, LANE)
            code = f"shfl.sync.bfly.b32 {name}, {source}, {flips}, {bounds}, -1;"
            rows.append([assign(code, name, lambda w, x=source, lanes=lanes: w[x][lanes])])
        return self.then_add(rows, names)

    def choose(self):
        """Masks sums, or picks the A of a later product."""
        k = self.g.random.randrange(0, len(self.g.operands), 2)
        to, other = self.g.operands[k : k + 2], self.g.operands[k - 2 :][:2]
        if self.chance() < 0.5:
            to, other = self.sums(), ("0", "0")
        rows = []
        for test, d, e, x, y in zip(
            self.fresh("%q"), to, other, self.source(), self.source(), strict=True
        ):
            code = f"setp.le.u32 {test}, {x}, {y}; selp.b32 {d}, {d}, {e}, {test};"

            def value(w, d=d, e=e, x=x, y=y):
                return np.where(w[x] <= w[y], w[d], 0 if e == "0" else w[e])

            rows.append([assign(code, d, value)])
        return rows

    def halves(self):
        names, rows = self.fresh(), []
        for name, x, y, side in zip(
            names, self.source(), self.source(), self.both((0, 1)), strict=True
        ):
            parts, low = self.fresh("%h"), self.g.fresh("%h")
            code = f"mov.b32 {{{parts[0]}, {parts[1]}}}, {x}; cvt.u16.u32 {low}, {y};"
            code += f"mov.b32 {name}, {{{parts[side]}, {low}}};"
            rows.append(
                [
                    assign(
                        code, name, lambda w, x=x, y=y, k=side: w[x] >> 16 * k & 0xFFFF | w[y] << 16
                    )
                ]
            )
        return self.then_add(rows, names)

    def wide(self):
        names, rows = self.fresh(), []
        for name, long, x, y in zip(
            names, self.fresh("%w"), self.source(), self.source(), strict=True
        ):
            code = f"mul.wide.u32 {long}, {x}, {y}; shr.u64 {long}, {long}, 20;"
            code += f"cvt.u32.u64 {name}, {long};"
            rows.append([assign(code, name, lambda w, x=x, y=y: w[x].astype("u8") * w[y] >> 20)])
        return self.then_add(rows, names)

    def floats(self):
        """Adds a small number to sums of f32."""
        if self.g.form.sums != "<f4":
            return self.arithmetic()
        rows = []
        for d, t, x in zip(self.sums(), self.fresh(), self.source(), strict=True):
            code = f"and.b32 {t}, {x}, 3; cvt.rn.f32.u32 {t}, {t}; add.f32 {d}, {d}, {t};"

            def value(w, d=d, x=x):
                return (w[d].view("<f4") + (w[x] & 3).astype("<f4")).view("<u4")

            rows.append([assign(code, d, value)])
        return rows
