"""How the tracer reads each function's arguments, from the headers' facts.

The kinds: b h u z unsigned of 8, 16, 32 and 64 bits; i int; f float; x handle or address; s string;
d dim3; a digit, a structure of so many words; a capital, a pointer to that kind; e error; v none.
"""

from __future__ import annotations

import re

from ptxc.runtime.api import facts
from ptxc.runtime.api.facts import Function
from ptxc.runtime.api.scope import Scope
from ptxc.runtime.exports import LIBRARIES

Row = tuple[str, int, str, str | None]  # as `struct signature` has it

_SCALARS = {"char": "b", "u8": "b", "u16": "h", "u32": "u", "i32": "i", "u64": "z", "i64": "z"}
_SCALARS |= {"f32": "f", "char!*": "s", "dim3": "d"}
_ADDRESSES = re.compile(r"CUdeviceptr\w*|(CU|cuda)\w*(Object|AllocationHandle)\w*")
_ARRAYS = re.compile(r"kernelParams|args|extra|\w*[oO]ptions?Values|\w*[oO]ptions|dsts|srcs|sizes")


def _kind(scope: Scope, type_: str) -> str:
    resolved = scope.resolve(type_)
    if resolved in _SCALARS and not any(map(_ADDRESSES.fullmatch, scope.chain(type_))):
        return _SCALARS[resolved]
    if scope.enum(resolved):
        return "i"
    if resolved.endswith("*") and not resolved.endswith("!*"):
        inner = _kind(scope, resolved[:-1]) if not scope.record(resolved[:-1]) else ""
        return inner.upper() if inner in tuple("uzifxs") else "x"
    size = scope.size(resolved)
    return "?" if not size else "x" if size <= 8 else str(-(-size // 8))


def _form(scope: Scope, function: Function | None) -> tuple[str, str | None]:
    kinds = [_kind(scope, each.type) for each in function.parameters] if function else []
    if function is None or any(len(kind) > 1 for kind in kinds):  # the latter has a huge structure
        return "e", None
    words = [
        f"{'x' if kind.isupper() and _ARRAYS.fullmatch(name) else kind}:{name.removesuffix('_')}"
        for kind, (name, *_) in zip(kinds, function.parameters, strict=True)
    ]
    if scope.record(function.result):  # the caller passes its address first
        return "v", " ".join(["x:result", *words])
    result = "e" if scope.enum(function.result) else _kind(scope, function.result)
    return result.replace("?", "v"), " ".join(words)


def rows() -> list[Row]:
    """A row for every symbol, and one more for each version of the runtime that changed it."""
    found: dict[str, list[Row]] = {}
    for library in reversed([each for each in LIBRARIES if each.api in ("cuda", "cudart")]):
        scope = Scope([facts.load(library.api, library.major)], {})
        for name, function in library.policy.functions.items():
            form = _form(scope, function)
            if name not in found:
                found[name] = [(name, function.since if function else 0, *form)]
            elif form != found[name][-1][2:]:
                found[name].append((name, 1000 * library.major, *form))
    return [row for name in sorted(found) for row in found[name]]
