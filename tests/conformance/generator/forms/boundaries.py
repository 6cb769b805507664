"""Floating-point results that land beside the subnormal and overflow boundaries."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from tests.conformance.generator.form import BLOCK, ROUNDINGS, Form, expand, plain
from tests.conformance.generator.values import float_bits

# Bits after the point, and the exponent of the least normal number.
_FORMATS = {"f16": (10, -14), "bf16": (7, -126), "f32": (23, -126), "f64": (52, -1022)}
_ARITY = {"add": 2, "sub": 2, "mul": 2, "div": 2, "fma": 3, "rcp": 1, "sqrt": 1, "same": 1}
_TWO = np.longdouble(2)

Columns = Callable[[np.random.Generator, int], list[np.ndarray]]


def _targets(rng: np.random.Generator, n: int, t: str) -> np.ndarray:
    """Values within a few quarters of a unit in the last place of a boundary."""
    point, least = _FORMATS[t]
    normal, tiny, top = _TWO**least, _TWO ** (least - point), _TWO ** (2 - least)
    which, steps = rng.integers(0, 4, n), rng.integers(-6, 4, n) / np.longdouble(4)
    near = [
        normal + steps * tiny,
        normal + steps * tiny / 4,
        tiny + steps * tiny,
        top * (1 + steps / _TWO ** (point + 1)),
    ]
    return np.choose(which, near) * rng.choice([-1, 1], n)


def near(op: str, t: str, result: str = "") -> Columns:
    """Inputs of type `t` on which `op` gives such a value of type `result`."""

    def columns(rng: np.random.Generator, n: int) -> list[np.ndarray]:
        target = _targets(rng, n, result or t)
        # Few significant bits in half of the factors make exact results and ties common.
        factor = np.where(
            rng.random(n) < 0.5, rng.integers(5, 12, n) / 4, rng.integers(129, 256, n) / 64
        )
        factor = np.where(abs(target) > 1, factor, 1 / factor / 8 if op == "div" else factor / 64)
        share = np.roll(target, 1) * (abs(np.roll(target, 1)) < 1) + target * (abs(target) > 1) / 4
        with np.errstate(all="ignore"):
            values = {
                "add": [target - share, share], "sub": [target - share, -share],
                "mul": [target / factor, factor], "div": [target / factor, 1 / factor],
                "fma": [(target - share) / factor, factor, share],
                "rcp": [1 / target], "sqrt": [abs(target)], "same": [target],
            }[op]  # fmt: skip
            patterns = [float_bits(value, t) for value in values]
        nudge = rng.choice([0, 0, 1, -1], n).astype("i8").view("u8")
        patterns[0] += nudge * (patterns[0] << np.uint64(40 if t != "f64" else 1) != 0)
        return patterns

    return columns


def _beside(group: str, pattern: str, op: str, t: str, result: str = "") -> Iterator[Form]:
    threads = BLOCK if "f64" in (result or t) else 2 * BLOCK
    for form in plain(
        group,
        pattern,
        [result or t],
        [t] * _ARITY[op],
        threads=threads,
        columns=near(op, t, result),
    ):
        form.name += " at the boundaries"
        yield form


def boundaries() -> Iterator[Form]:
    for op, r in itertools.product(("add", "sub", "mul", "fma", "div", "rcp", "sqrt"), ROUNDINGS):
        group = "float" if r == "rn" else "rounding"
        yield from _beside(group, f"{op}.{r}{{,.ftz}}.f32", op, "f32")
        yield from _beside(group, f"{op}.{r}.f64", op, "f64")
    for op in ("add", "mul", "fma"):
        yield from _beside("half", f"{op}.rn{{,.ftz}}.f16", op, "f16")
        yield from _beside("half", f"{op}.rn.bf16", op, "bf16")
    for d, s in (("f32", "f64"), ("f16", "f64"), ("bf16", "f64"), ("f16", "f32"), ("bf16", "f32")):
        flush = "{,.ftz}" if "f32" in (d, s) else ""
        yield from _beside("convert", f"cvt.{{rn,rz,rm,rp}}{flush}.{d}.{s}", "same", s, d)
    for form in plain(
        "convert",
        "cvt.{rna,rna.satfinite,rn,rz,rn.relu}.tf32.f32",
        ["tf32"],
        ["f32"],
        threads=BLOCK,
    ):
        form.name += " on edge values"
        yield form
    for pattern, t, arity, ulps in (
        ("div.approx{,.ftz}.f32", "f32", 2, 4), ("{rcp,rsqrt}.approx.ftz.f64", "f64", 1, 1 << 34),
    ):  # fmt: skip
        for form in plain("approx", pattern, [t], [t] * arity, ulps=ulps):
            form.name += " on edge values"
            yield form


def mixed_flushing() -> Iterator[Form]:
    """One instruction among many of the other kind, so that it runs under the wrong mode."""
    f = "f32"
    lone = [
        (spelling, name, [f], _ARITY[name], 0)
        for name in ("add", "mul", "fma", "div", "rcp", "sqrt")
        for spelling in expand(name + ".{rn,rz,rp}FTZ.f32")
    ]
    lone += [(op, "add", [f], 2, 0) for op in expand("{min,max,min.NaN,sub.rn.sat}FTZ.f32")]
    lone += [
        (op, "same", [f], 1, 0)
        for op in expand("{abs,neg}FTZ.f32") + expand("cvt{.rpi,.rmi,.sat,}FTZ.f32.f32")
    ]
    lone += [(op, "same", [f], 1, 4) for op in expand("{rcp,sqrt,rsqrt,lg2}.approxFTZ.f32")]
    lone += [
        ("setp.ltFTZ.f32", "add", ["pred"], 2, 0), ("set.eqFTZ.u32.f32", "add", ["u32"], 2, 0),
        ("cvtFTZ.f64.f32", "same", ["f64"], 1, 0), ("cvt.rpiFTZ.s32.f32", "same", ["s32"], 1, 0),
        ("cvt.rmiFTZ.s64.f32", "same", ["s64"], 1, 0),
        ("cvt.rnFTZ.bf16.f32", "same", ["bf16"], 1, 0),
        ("cvt.rpFTZ.f16.f32", "same", ["f16"], 1, 0), ("div.fullFTZ.f32", "div", [f], 2, 4),
    ]  # fmt: skip
    for (spelling, name, outs, arity, ulps), (own, rest) in itertools.product(
        lone, (("", ".ftz"), (".ftz", ""))
    ):
        op = (
            spelling.replace("FTZ", own)
            .replace(".sat.ftz", ".ftz.sat")
            .replace(".NaN.ftz", ".ftz.NaN")
        )
        crowd = (
            f"add.rn{rest}.f32 %o1, %i0, %i0;" + f"fma.rn{rest}.f32 %o1, %o1, 0f3F000000, %i0;" * 5
        )
        body = f"{op} %o0, {', '.join(f'%i{k}' for k in range(arity))}; {crowd}"
        among = "flushing" if rest else "gradual"
        yield Form(
            f"{op} among {among} instructions",
            "flush",
            body,
            [*outs, f],
            [f] * arity,
            ulps,
            threads=BLOCK,
            columns=near(name, f),
        )
    for own, rest in (("", ".ftz"), (".ftz", "")):
        crowd = (
            f"add.rn{rest}.f32 %o1, %o0, %o0;" + f"fma.rn{rest}.f32 %o1, %o1, 0f3F000000, %o0;" * 5
        )
        among = "flushing" if rest else "gradual"
        op = f"cvt.rn{own}.f32.f64"
        yield Form(
            f"{op} among {among} instructions",
            "flush",
            f"{op} %o0, %i0; {crowd}",
            [f, f],
            ["f64"],
            threads=BLOCK,
            columns=near("same", "f64", f),
        )
        op = f"ex2.approx{own}.f32"
        yield Form(
            f"{op} among {among} instructions",
            "flush",
            f"{op} %o0, %i0; {crowd}",
            [f, f],
            ["f32:from-152to-120"],
            16,
            threads=BLOCK,
        )
    crowd = "add.rn.ftz.f32 %o1, %i2, %i2;" + "fma.rn.ftz.f32 %o1, %o1, 0f3F000000, %i2;" * 5
    for op, t in (
        ("mul.rn.bf16", "bf16"),
        ("add.rn.bf16", "bf16"),
        ("mul.rn.f16", "f16"),
        ("mul.rn.f64", "f64"),
    ):
        inputs = near(op[:3], t)
        yield Form(
            f"{op} among flushing instructions",
            "flush",
            f"{op} %o0, %i0, %i1; {crowd}",
            [t, f],
            [t, t, f],
            threads=BLOCK,
            columns=lambda rng, n, inputs=inputs: inputs(rng, n) + near("same", f)(rng, n),
        )
