"""ptxc speaks as LLVM 22 does. This makes LLVM 23 understand it, and answer alike.

LLVM 23 takes some of the older attributes for mere strings, and says nothing. It also spells the
target ID in a way that no released ROCm does.
"""

from __future__ import annotations

from ptxc.targets import TRIPLE, Target
from ptxc.toolchain.text import Function, Unreadable

_ID, _ID_SINCE_23 = f"{TRIPLE}--", f"{TRIPLE}-unknown-"
_SINCE_23 = {
    '"denormal-fp-math-f32"': {
        '"preserve-sign,preserve-sign"': "denormal_fpenv(float: preservesign)",
        '"dynamic"': "denormal_fpenv(float: dynamic)",
    },
    '"denormal-fp-math"': {},
    '"uniform-work-group-size"': {'"true"': '"uniform-work-group-size"'},
}


def translate(function: Function, major: int) -> None:
    if major >= 23:
        function.set_attributes(list(map(_since_23, function.attributes)))


def _since_23(attribute: str) -> str:
    name, _, value = attribute.partition("=")
    if name not in _SINCE_23:
        return attribute
    if value not in _SINCE_23[name]:
        raise Unreadable("a value that has a spelling in LLVM 23", attribute)
    return _SINCE_23[name][value]


def usual_assembly(text: str) -> str:
    return text.replace(_ID_SINCE_23, _ID)


def usual_object(code: bytes, target: Target) -> bytes:
    """The metadata keeps its length: MessagePack's longest headers take up the seven bytes."""
    key = b"amdhsa.target"
    old, new = (f"{prefix}{target}".encode() for prefix in (_ID_SINCE_23, _ID))
    short = bytes([0xA0 + len(key), *key, 0xD9, len(old), *old])
    return code.replace(short, b"".join(b"\xdb" + len(s).to_bytes(4) + s for s in (key, new)))
