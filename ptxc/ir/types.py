"""PTX's fundamental and packed types."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, eq=False, slots=True)
class Type:
    """One object for each name, so types compare with `is`."""

    name: str
    kind: str  # "b" untyped bits, "u", "s", "f" any floating-point format, "pred", "opaque"
    bits: int  # of the whole value, all lanes together
    lanes: int = 1

    @property
    def size(self) -> int:
        return (self.bits + 7) // 8

    @property
    def element(self) -> Type:
        """The type of one lane of a packed type; any other type is its own element."""
        return self if self.lanes == 1 else TYPES[self.name.rpartition("x")[0]]

    def __repr__(self) -> str:
        return f".{self.name}"


_SMALL_FLOATS = {"e4m3": 8, "e5m2": 8, "e2m3": 8, "e3m2": 8, "e2m1": 4, "ue8m0": 8, "ue4m3": 8}

TYPES: dict[str, Type] = {
    type.name: type
    for type in (
        Type("pred", "pred", 1),
        *(Type(f"b{bits}", "b", bits) for bits in (1, 8, 16, 32, 64, 128)),
        *(Type(f"{kind}{bits}", kind, bits) for kind in "us" for bits in (2, 4, 8, 16, 32, 64)),
        *(Type(f"{kind}16x2", kind, 32, 2) for kind in "us"),
        *(Type(f"{kind}8x4", kind, 32, 4) for kind in "us"),
        *(Type(f"f{bits}", "f", bits) for bits in (16, 32, 64)),
        Type("bf16", "f", 16),
        Type("tf32", "f", 32),
        Type("f16x2", "f", 32, 2),
        Type("bf16x2", "f", 32, 2),
        Type("f32x2", "f", 64, 2),
        *(Type(name, "f", bits) for name, bits in _SMALL_FLOATS.items()),
        *(
            Type(f"{name}x{lanes}", "f", bits * lanes, lanes)
            for name, bits in _SMALL_FLOATS.items()
            for lanes in (2, 4)
        ),
        *(Type(name, "opaque", 64) for name in ("texref", "samplerref", "surfref")),
    )
}

PRED, B8, B16, B32, B64 = (TYPES[name] for name in ("pred", "b8", "b16", "b32", "b64"))
U32, U64, S32 = (TYPES[name] for name in ("u32", "u64", "s32"))
F16, BF16, F32, F64 = (TYPES[name] for name in ("f16", "bf16", "f32", "f64"))
