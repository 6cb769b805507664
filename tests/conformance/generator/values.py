"""Seeded input values for each PTX type."""

from __future__ import annotations

import re
import zlib

import numpy as np
from numpy.typing import ArrayLike

from tests.conformance.cases import UNRECORDED, Arg


def width(t: str) -> int:
    t = t.split(":")[0]
    if t == "pred":
        return 32
    if t.endswith("x2"):
        return 16 if t[0] == "e" else 32
    return max(16, int(re.search(r"\d+", t)[0]))


def element(t: str) -> str:
    base = t.split(":")[0].removesuffix("x2")
    return (
        base
        if base in ("f16", "bf16", "f32", "f64")
        else "f32"
        if base == "tf32"
        else f"u{width(t)}"
    )


def float_bits(x: ArrayLike, t: str) -> np.ndarray:
    with np.errstate(all="ignore"):
        x = np.asarray(x, dtype=np.float64)
        if t == "bf16":
            return (x.astype("f4").view("u4") >> 16).astype("u8")
        size = width(t) // 8
        return x.astype(f"f{size}").view(f"u{size}").astype("u8")


def edges(t: str) -> np.ndarray:
    w = width(t)
    top = 1 << (w - 1)
    if t in ("f16", "bf16", "f32", "f64"):
        m = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}[t]
        inf = (top - 1) >> m << m
        one = int(float_bits([1.0], t)[0])
        raw = [
            0,
            top,
            1,
            top | ((1 << m) - 1),
            1 << m,
            inf - 1,
            top | (inf - 1),
            inf,
            top | inf,
            inf | 1 << (m - 1),
            one,
            one + 1,
            top | (one - 1),
        ]
        return np.array(raw + [int(v) for v in float_bits([0.5, -2.5, 1.5, 1 / 3, 255.5], t)], "u8")
    raw = [
        0,
        1,
        2,
        7,
        -1,
        -2,
        top,
        top - 1,
        top + 1,
        31,
        32,
        33,
        64,
        255,
        256,
        0x800000,
        0x8000,
        -129,
    ]
    return np.array([v % (1 << w) for v in raw], "u8")


def column(spec: str, index: int, arity: int, n: int, seed: int) -> np.ndarray:
    """The bit patterns of one operand: a cross product of edge values first, then random ones.

    `spec` is a type, or `type:pool` to draw from a narrower pool.
    """
    t, _, pool = spec.partition(":")
    rng = np.random.default_rng([seed, index, zlib.crc32(spec.encode())])
    w = width(t)
    noise = rng.integers(0, 1 << 64, n, dtype="u8") >> np.uint64(64 - w)
    if t == "pred":
        bits = rng.integers(0, 2, n).astype("u8")
        bits[:32], bits[32:64] = 0, 1
        return bits
    if t in ("f16x2", "bf16x2"):
        half = t[:-2] + (":" + pool if pool else "")
        high = np.roll(column(half, index, arity, n, seed + 1), 37)
        return column(half, index, arity, n, seed) | high << np.uint64(16)
    if pool == "exact":  # small integers: sums of products are exact in any order
        return float_bits(rng.integers(-2, 3, n), "f32" if t == "tf32" else t)
    if pool == "fp8":
        return (
            rng.choice([0, 0x38, 0x40, 0xB8, 0xC0, 0x3C], (n, 4))
            .astype("u1")
            .view("u4")
            .ravel()
            .astype("u8")
        )
    if pool.startswith("nibbles"):
        digits = rng.choice([int(digit, 16) for digit in pool[7:]], (n, w // 4))
        return (digits << np.arange(0, w, 4)).sum(axis=1).astype("u8")
    if pool == "any":
        return noise
    if pool == "mixed":  # edge values at random, for cases with too few threads to cross them
        return np.where(rng.random(n) < 0.5, rng.choice(edges(t), n), noise)
    if pool.startswith("mask"):
        return noise & np.uint64(int(pool[4:], 16))
    if pool.startswith("below"):
        return rng.integers(0, int(pool[5:]), n).astype("u8")
    if pool.startswith("from"):  # half of the floats lie on eighths, where rounding has ties
        low, high = map(float, pool[4:].split("to"))
        if t[0] != "f":
            return rng.integers(int(low), int(high), n).astype("u8") & np.uint64((1 << w) - 1)
        spread = rng.uniform(low, high, n)
        return float_bits(np.where(rng.random(n) < 0.5, np.round(spread * 8) / 8, spread), t)
    if pool.startswith("among"):
        choices = [float(choice) for choice in pool[5:].split("/")]
        picked = rng.choice(choices, n)
        return float_bits(picked, t) if "f" in t else picked.astype("i8").view("u8")
    if pool.startswith("within"):
        return float_bits(rng.uniform(-1, 1, n) * float(pool[6:]), t)
    if pool == "normal":
        return float_bits(rng.choice([-1, 1], n) * 2.0 ** rng.uniform(-30, 30, n), t)
    if t in ("f16", "bf16", "f32", "f64"):
        scale = 2.0 ** rng.choice([-3, 0, 0, 2, 7, 15, 31, 32, 63, -14, -24], n)
        values = np.where(
            rng.random(n) < 0.75, float_bits(rng.standard_normal(n) * scale, t), noise
        )
    else:
        values = noise >> rng.choice([0, 0, 0, w // 2, w - 6], n).astype("u8")
    edge = edges(t)
    k = len(edge)
    count = k if arity == 1 else k * k
    lanes = np.arange(count)
    pick = lanes % k if index == 0 else lanes // k if index == 1 else rng.integers(0, k, count)
    values[:count] = edge[pick]
    if pool == "divisor":  # x / 0 and MIN / -1 are unspecified
        values[(values == 0) | (values == (1 << w) - 1)] = 3
    return values


def packed(patterns: np.ndarray, spec: str) -> bytes:
    return patterns.astype(f"<u{width(spec) // 8}").tobytes()


def given(spec: str, count: int, seed: int, index: int = 0) -> Arg:
    """An input buffer."""
    return Arg(True, packed(column(spec, index, 1, count, seed), spec), element(spec))


def judged(spec: str, count: int) -> Arg:
    """An output buffer, which starts zeroed."""
    return Arg(True, bytes(count * width(spec) // 8), element(spec), UNRECORDED)
