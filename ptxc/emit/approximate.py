"""The `.approx` and `.full` functions, within the manual's error bounds.

AMD's f32 instructions for these flush subnormals in either mode, which is PTX's `.ftz`. The forms
without it scale around them.
"""

from __future__ import annotations

from collections.abc import Callable

from ptxc.emit.builder import Builder, lowers
from ptxc.emit.floats import (
    computed,
    flush,
    flush_input,
    flush_inputs,
    flush_result,
    is_tiny,
    read_float,
    to_bfloat,
    veiled,
)
from ptxc.emit.values import DOUBLE, FLOAT, HALF, I64, Value
from ptxc.ir.nodes import Instruction
from ptxc.ir.types import BF16, F64

_LOG2_E = 1.4426950408889634


def _in_f32(b: Builder, op: Instruction, compute: Callable[[Value], Value]) -> Value:
    type = op.opcode.types[0]
    results = []
    for x in b.unpack(read_float(b, op.operands[1], type)):
        if x.type == HALF:
            results.append(b.convert("fptrunc", compute(b.convert("fpext", x, FLOAT)), HALF))
        else:
            results.append(to_bfloat(b, compute(x)) if type.element is BF16 else compute(x))
    return b.pack(results)


def _native(b: Builder, name: str, x: Value) -> Value:
    # LLVM's folding of a constant would not flush.
    return computed(b.intrinsic(f"amdgcn.{name}", veiled(b, x)))


def _upper_word(b: Builder, x: Value) -> Value:
    return b.cast(b.and_(b.cast(x, I64), -1 << 32), DOUBLE)


@lowers("rcp", "rsqrt", "sqrt")
def root_or_reciprocal(b: Builder, op: Instruction) -> Value:
    name = {"rcp": "rcp", "rsqrt": "rsq", "sqrt": "sqrt"}[op.opcode.name]
    (x,) = b.operands(op)
    flushes = "ftz" in op.opcode.modifiers
    if op.opcode.types[0] is F64:
        if not flushes:
            return b.call("__ocml_rsqrt_f64", DOUBLE, x)
        # These read the upper word of the operand and write that of the result.
        result = b.intrinsic(f"amdgcn.{name}", flush(b, _upper_word(b, x)))
        return flush(b, _upper_word(b, result))
    if flushes:
        return _native(b, name, x)
    tiny = is_tiny(b, x)
    if name == "rcp":
        huge = b.fcmp("ogt", b.intrinsic("fabs", x), 2.0**126)
        before = after = b.select(tiny, 2.0**24, b.select(huge, 0.25, 1, FLOAT))
    else:
        before = b.select(tiny, 2.0**24, 1, FLOAT)
        after = b.select(tiny, 2.0**12 if name == "rsq" else 2.0**-12, 1, FLOAT)
    return b.fmul(_native(b, name, b.fmul(x, before)), after)


@lowers("div", when=lambda opcode: bool(opcode.which("approx", "full")))
def divide(b: Builder, op: Instruction) -> Value:
    x, y = flush_inputs(b, op, b.operands(op))
    if "full" in op.opcode.modifiers:
        return flush_result(b, op, b.emit(FLOAT, f"fdiv {x}, {y.name}, !fpmath !{{float 2.5}}"))
    if "ftz" not in op.opcode.modifiers:
        scale = b.select(is_tiny(b, y), 2.0**24, 1, FLOAT)
        x, y = b.fmul(x, scale), b.fmul(y, scale)
    return flush_result(b, op, b.fmul(x, _native(b, "rcp", y)))


@lowers("ex2", "lg2")
def power_or_logarithm(b: Builder, op: Instruction) -> Value:
    is_power = op.opcode.name == "ex2"
    if "ftz" in op.opcode.modifiers or op.opcode.types[0].bits // op.opcode.types[0].lanes == 16:
        return _in_f32(b, op, lambda x: _native(b, "exp2" if is_power else "log", x))
    return b.intrinsic("exp2" if is_power else "log2", *b.operands(op))


@lowers("sin", "cos")
def circular(b: Builder, op: Instruction) -> Value:
    if "2pi" in op.opcode.modifiers:
        # The GPU's instruction takes turns too, though only a few hundred of them.
        (turns,) = b.operands(op)
        fraction = b.select(
            b.fcmp("olt", b.intrinsic("fabs", turns), 1),
            turns,
            b.fsub(turns, b.intrinsic("rint", turns)),
        )
        return _native(b, op.opcode.name, fraction)
    return b.intrinsic(op.opcode.name, flush_input(b, op, b.operands(op)[0]))


@lowers("tanh")
def hyperbolic_tangent(b: Builder, op: Instruction) -> Value:
    def compute(x: Value) -> Value:
        # The bound is a relative error of 2^-11, far looser than what ocml's tanh pays for.
        size = b.intrinsic("fabs", x)
        reciprocal = _native(b, "rcp", b.fadd(_native(b, "exp2", b.fmul(size, 2 * _LOG2_E)), 1))
        large = b.intrinsic("copysign", b.intrinsic("fma", reciprocal, -2, 1), x)
        return b.select(b.fcmp("olt", size, 2.0**-8), x, large)

    return _in_f32(b, op, compute)
