"""Which levels of a mipmap a fetch reads."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ptxc.emit.code import Code
from ptxc.emit.images.addressing import ONE, bounded
from ptxc.emit.images.descriptor import Descriptor
from ptxc.emit.values import FLOAT, I32, Value, constant
from ptxc.ir.images import Flag

_DIAGONAL = 11 / 16  # the hardware's 1 / sqrt(2)
_SHARES = (1.0, 11 / 32, 1 / 4)  # of a vector's parts in its length, longest first


def choose(d: Descriptor, level: Value | None) -> tuple[Value, Value]:
    """The first level to read, and the weight of the next. Only a named level gets the bias."""
    c = d.code

    def fixed(value: Value) -> Value:
        return c.convert("fptosi", c.fmul(bounded(c, value, 64.0), ONE), I32)

    wanted = c.add(fixed(level), fixed(d.field("level_bias"))) if level else constant(I32, 0)
    wanted = c.intrinsic("smax", wanted, fixed(d.field("min_level")))
    wanted = c.intrinsic("smin", wanted, fixed(d.field("max_level")))
    last = c.mul(c.sub(d.field("levels"), 1), ONE)
    wanted = c.intrinsic("smax", c.intrinsic("smin", wanted, last), 0)
    nearest = c.and_(c.add(wanted, ONE // 2), -ONE)
    wanted = c.select(d.has(Flag.LINEAR_LEVELS), wanted, nearest)
    return c.lshr(wanted, 8), c.and_(wanted, ONE - 1)


def from_slopes(
    d: Descriptor, across: Sequence[Value], down: Sequence[Value], diagonals: Value
) -> Value:
    """The level for two slopes in normalised coordinates: the longest, or a diagonal, decides."""
    c = d.code
    sizes = [c.convert("uitofp", d.field("extent", axis), FLOAT) for axis in range(len(across))]
    a, b = (
        [c.fmul(part, size) for part, size in zip(slope, sizes, strict=True)]
        for slope in (across, down)
    )
    lengths = [_length(c, a), _length(c, b)]
    for combine in (c.fadd, c.fsub):
        diagonal = c.fmul(_length(c, list(map(combine, a, b))), _DIAGONAL)
        lengths.append(c.select(diagonals, diagonal, 0.0))
    longest = reduce(lambda x, y: c.intrinsic("maxnum", x, y), lengths)
    return c.intrinsic("amdgcn.log", longest)


def _length(c: Code, vector: Sequence[Value]) -> Value:
    parts = [c.intrinsic("fabs", part) for part in vector]
    for end in range(len(parts) - 1, 0, -1):
        for k in range(end):
            pair = parts[k], parts[k + 1]
            parts[k : k + 2] = c.intrinsic("maxnum", *pair), c.intrinsic("minnum", *pair)
    return reduce(c.fadd, map(c.fmul, parts, _SHARES))
