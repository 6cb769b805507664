"""What about a kernel can get it refused, told without parsing it.

Kernels with no trait that others lack need not all go through the compiler for a verdict.
"""

from __future__ import annotations

import re
from math import prod

from ptxc.ir.outline import Item, Outline
from ptxc.targets import Target

Traits = frozenset[bytes]

_SEPARATORS = bytes(
    byte if chr(byte).isalnum() or chr(byte) in "_$%.:" else ord(" ") for byte in range(256)
)
# Instructions with their modifiers, directives, and registers without their numbers.
_WORD = re.compile(rb" (\.?[a-z][a-z0-9_]*+\.[\w.:]++|\.?[a-z]++(?= )|\.\w++|%[a-z_]++(?:\.\w)?)")
_LAUNCH_BOUND = re.compile(rb"\.(?:req|max)\w++[\s\d,]*+")
_SHARED = re.compile(rb"\.shared\s([^;]*+)")
_WIDTH = re.compile(rb"\.[bsuf]f?(\d+)(?:x(\d))?\b|\.v(\d)\b")
_COUNT = re.compile(rb"[\[<]([^\]>]*+)")
_ALIGNMENT = re.compile(rb"\.align\s+(\d{1,9})")


def kernel_traits(outline: Outline, target: Target) -> dict[str, Traits]:
    """Each kernel's, with those of everything that it names."""
    items = {item.name: item for item in outline.items}
    own: dict[str, tuple[Traits, float]] = {}
    traits = {}
    for kernel in (item for item in outline.items if item.kind == "kernel" and item.defined):
        reached, pending = {kernel.name}, [kernel]
        found: set[bytes] = set()
        shared = 0.0
        while pending:
            item = pending.pop()
            if item.name not in own:
                own[item.name] = _own_traits(item)
            found |= own[item.name][0]
            shared += own[item.name][1]
            pending += [items[name] for name in item.references - reached]
            reached |= item.references
        if shared > target.lds_size * 7 / 8:  # the compiler may need some for itself
            found.add(f"shared {outline.path} {kernel.name}".encode(errors="replace"))
        traits[kernel.name] = frozenset(found)
    return traits


def _own_traits(item: Item) -> tuple[Traits, float]:
    """With the most shared memory that it can be declaring."""
    text = (item.text.partition("=")[0] if item.kind == "variable" else item.text).encode()
    words = b" ".join([b"", *set(text.translate(_SEPARATORS).split()), b""])
    found = {*_WORD.findall(words), *_LAUNCH_BOUND.findall(text.partition(b"{")[0])}
    if not item.defined and item.space != "shared":
        found.add(b"undefined " + item.name.encode())
    if item.addresses or item.calls_indirectly:
        found.add(b"function pointers")
    return frozenset(found), sum(map(_shared_bytes, _SHARED.findall(text)))


def _shared_bytes(declaration: bytes) -> float:
    """An upper bound. `ld.shared` has a dot after it, so only a few other statements come here."""
    counts = [count.strip() or b"0" for count in _COUNT.findall(declaration)]
    if not all(count.isdigit() and len(count) < 20 for count in counts):
        return float("inf") if declaration.lstrip().startswith(b".") else 0
    widths = [
        int(number[:9]) for match in _WIDTH.findall(declaration) for number in match if number
    ]
    padding = sum(map(int, _ALIGNMENT.findall(declaration)))
    return (declaration.count(b",") + 1) * (prod(map(int, counts[:8])) * prod(widths) / 8 + padding)
