"""Seeded C kernels of random expressions, with no undefined or unspecified result.

Narrow and vector types draw SDWA, op_sel, packed and mixed-precision instructions out of LLVM.
"""

import random

import numpy as np

INTEGERS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")
FLOATS = ("f16", "f32", "f64")
PAIRS = ("u16", "i16", "f16", "f32")
INPUTS = 8

PRELUDE = """#include "kernel.h"
#pragma clang diagnostic ignored "-Weverything"
#define E(name) __builtin_elementwise_##name
#define PAIR(t) typedef t t##x2 __attribute__((ext_vector_type(2)));
PAIR(u16) PAIR(i16) PAIR(f16) PAIR(f32)
#define LET(t, a, b, body) ({ const t p_[] = {a, b}; const t a_ = p_[0], b_ = p_[1]; (t)(body); })
#define LOAD(t, i) (((const t *)(in + 8 * row))[i])
#define QUIET(a) ({ const auto q_ = a; q_ == q_ ? q_ : (typeof(q_))__builtin_nanf(""); })
#define BITS(u, t, a) ({ const t v_ = a; v_ == v_ ? AS(u, v_) : 1; })
"""


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def expression(self, kind, depth):
        if depth == 0:
            return self.leaf(kind)
        if kind.endswith("x2"):
            forms = self.pair_forms(kind[:-2])
        else:
            forms = self.float_forms(kind) if kind in FLOATS else self.integer_forms(kind)
            other = self.random.choice(INTEGERS + FLOATS)
            test = self.random.choice(("<", "<=", "==", "!=", ">"))
            forms.append(f"@{other}@ {test} @{other}@ ? @@ : @@")
            if kind in PAIRS:
                forms += [f"@{kind}x2@.x", f"@{kind}x2@.y"]
        parts = self.random.choice(forms).split("@")
        for index in range(1, len(parts), 2):
            below = self.random.choice((depth - 1, depth - 1, 0))
            parts[index] = self.expression(parts[index] or kind, below)
        return f"(({kind})({''.join(parts)}))"

    def leaf(self, kind):
        element = kind.removesuffix("x2")
        if self.random.random() < 0.2:
            floats = ("0.5", "-1.0", "4.0", "3.25", "-100.0", "0.15915494309189532")
            integers = ("1", "-1", "7", "64", "255", "-77", "0x3f800000", "0x89abcdef")
            return f"(({kind})({element}){self.random.choice(floats if 'f' in kind else integers)})"
        size = int(element[1:]) // 8 * (1 if element == kind else 2)
        return f"LOAD({kind}, {self.random.randrange(INPUTS * 8 // size)})"

    def integer_forms(self, kind):
        bits, other = int(kind[1:]), self.random.choice(INTEGERS)
        unsigned, real = f"u{bits}", self.random.choice(FLOATS)
        low = "0" if kind == unsigned else "-100"
        return [
            *(f"@@ {op} @@" for op in "+-*&|^"),
            *("@@ * @@ + @@", "@@ & ~@@", f"@{other}@", f"@{other}@ * ({kind})@{other}@"),
            f"({unsigned})@@ << (@u8@ & {bits - 1})",
            f"@@ >> (@u8@ & {bits - 1})",
            f"@@ >> {self.random.randrange(bits)} & {2 ** self.random.randrange(1, 8) - 1}",
            f"LET({kind}, @@, @@, b_ > 0 ? a_ {self.random.choice('/%')} b_ : a_)",
            *(f"E({name})(@@, @@)" for name in ("min", "max", "add_sat", "sub_sat")),
            "E(max)(E(min)(@@, @@), @@)",
            f"__builtin_popcountg(({unsigned})@@)",
            f"__builtin_{self.random.choice(('clzg', 'ctzg'))}(({unsigned})@@, {bits})",
            f"__builtin_bitreverse{bits}(@@)",
            f"__builtin_rotateleft{bits}(@@, @@)",
            f"__builtin_bswap{max(bits, 16)}(@@)",
            f"(__int128)@@ * @@ >> {bits}",
            f"LET({real}, @{real}@, 0, a_ > {low} && a_ < 100 ? a_ : 3)",
            f"__builtin_isfpclass(@{real}@, {self.random.randrange(256) * 4})",
        ]

    def float_forms(self, kind):
        # LLVM 22 loses the sign of zero when it narrows a bare product to f16.
        other = "@f32@ - 1" if kind == "f16" else f"@{self.random.choice(FLOATS)}@"
        return [
            *(f"@@ {op} @@" for op in ("+-*" if kind == "f16" else "+-*/")),
            *("-@@", "E(abs)(@@)", other, f"@{self.random.choice(INTEGERS[:6])}@"),
            *(f"E({name})(@@)" for name in ("floor", "ceil", "trunc", "roundeven")),
            *(f"E({name})(@@, @@)" for name in ("minimum", "maximum")),
            *(f"E({name}num)(QUIET(@@), QUIET(@@))" for name in ("minimum", "maximum")),
            f"E(minimumnum)(E(maximumnum)(QUIET(@@), ({kind})0), ({kind})1)",
            "@@ * 2" if kind == "f16" else "E(fma)(@@, @@, @@)",
            "E(fma)((f32)@f16@, (f32)@f16@, @f32@)",
            *(["@i64@", "@u64@", "E(sqrt)(@@)"] if kind != "f16" else []),
        ]

    def pair_forms(self, element):
        forms = [*(f"@@ {op} @@" for op in "+-*"), "-@@", "@@.yx", "@@.xx", "@@.yy * @@ + @@"]
        forms.append(f"({element}x2){{@{element}@, @{element}@}}")
        if element in INTEGERS:
            forms += [f"E({name})(@@, @@)" for name in ("min", "max", "add_sat", "sub_sat")]
            forms += ["@@ >> (@@ & 15)", "@@ << (@@ & 15)"]
        return forms


def program(seed, count):
    """Kernels `vector` and `scalar`, and the expressions that give each thread's results.

    In `scalar` the inputs are the same across a block, so the work goes to the scalar unit.
    """
    writer, lines = _Writer(seed), []
    for _ in range(count):
        kind = writer.random.choice(INTEGERS + FLOATS * 2)
        value = writer.expression(kind, 3)
        lines.append(f"BITS(u{kind[1:]}, {kind}, {value})" if kind in FLOATS else value)
    body = "".join(f"  out[ID * {count} + {i}] = {line};\n" for i, line in enumerate(lines))
    head = "(const u64 *restrict in, u64 *restrict out) {\n  const u32 row ="
    text = f"{PRELUDE}KERNEL vector{head} ID;\n{body}}}\nKERNEL scalar{head} BLOCK;\n{body}}}\n"
    return text, lines


def inputs(seed, count):
    """Words of random bytes, many of them from the edges of the integer and float ranges."""
    rng = np.random.default_rng(seed)
    edges = np.array([0, 0, 0, 1, 0x3C, 0x3F, 0x40, 0x7F, 0x80, 0xC0, 0xF0, 0xFF, 0xFF], np.uint8)
    plain = rng.integers(256, size=(count, 8), dtype=np.uint8)
    chosen = rng.random((count, 8)) < rng.choice([0, 0.5, 1], (count, 1))
    return np.where(chosen, rng.choice(edges, (count, 8)), plain).view(np.uint64).ravel()
