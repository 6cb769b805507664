"""From a direction to a cube map's face and a point on it."""

from __future__ import annotations

from collections.abc import Sequence

from ptxc.emit.code import Code
from ptxc.emit.values import I32, Value


class Face:
    """The face that a direction points at. Ties go to z, then to y."""

    def __init__(self, c: Code, direction: Sequence[Value]) -> None:
        self._code = c
        x, y, z = (c.intrinsic("fabs", part) for part in direction)
        self._is_z = c.and_(c.fcmp("oge", z, x), c.fcmp("oge", z, y))
        self._is_y = c.fcmp("oge", y, x)
        self._negative = c.fcmp("olt", self._choose(*direction), 0.0)
        axis = c.select(self._is_z, 4, c.select(self._is_y, 2, 0))
        self.number = c.add(axis, c.resize(self._negative, I32))

    def _choose(self, x: Value, y: Value, z: Value) -> Value:
        return self._code.select(self._is_z, z, self._code.select(self._is_y, y, x))

    def _frame(self, direction: Sequence[Value]) -> tuple[Value, Value, Value]:
        """A direction as across the face, down it, and out through it."""
        c, (x, y, z) = self._code, direction

        def facing(value: Value) -> Value:
            return c.select(self._negative, c.fneg(value), value)

        across = self._choose(facing(c.fneg(z)), x, facing(x))
        return across, self._choose(c.fneg(y), facing(z), c.fneg(y)), facing(self._choose(x, y, z))

    def point(self, direction: Sequence[Value]) -> list[Value]:
        """Where the direction that chose the face meets it; both parts run from -1 to 1."""
        c = self._code
        *parts, out = self._frame(direction)
        inverse = c.binary("fdiv", 1.0, out)
        return [c.fmul(part, inverse) for part in parts]

    def unfolded(self, direction: Sequence[Value]) -> list[Value]:
        """The same for any direction, with the neighbouring faces laid flat around this one."""
        c = self._code
        frame = self._frame(direction)
        across, down, out = (c.intrinsic("fabs", part) for part in frame)
        longest = c.intrinsic("maxnum", c.intrinsic("maxnum", across, down), out)
        s, t, height = (c.fmul(part, c.intrinsic("amdgcn.rcp", longest)) for part in frame)
        beyond, sideways = c.fsub(1.0, height), c.fcmp("oge", across, down)
        s_beyond, t_beyond = (
            c.fadd(part, c.intrinsic("copysign", beyond, part)) for part in (s, t)
        )
        return [c.select(sideways, s_beyond, s), c.select(sideways, t, t_beyond)]
