"""Group modules that a link will join: objects with no device link yet, and PTX strings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ptxc import grammar
from ptxc.binaries.modules import Image, Module
from ptxc.binaries.region import BinaryError
from ptxc.diagnostics import PtxError
from ptxc.ir.flow import reachable
from ptxc.targets import DEFAULT_CC


@dataclass(frozen=True)
class _Names:
    strong: frozenset[str]
    offered: frozenset[str]
    wanted: frozenset[str]
    has_kernel: bool


def link_together(modules: list[Module]) -> list[Image]:
    """One image of them all; or, where some define the same name, one for each rival."""
    distinct = list({module.key: module for module in modules}.values())
    return list(_without_rivals(distinct, {module.key: _names(module) for module in distinct}))


def link_as_needed(modules: list[Module]) -> Iterator[Image]:
    """Of one program's PTX strings, those that need another's definitions are linked as it runs.

    A module with kernels that needs nothing may also be loaded alone.
    """
    by_key = {module.key: module for module in modules}
    if len(by_key) < 2:
        yield from map(Image.single, by_key.values())
        return
    names = {key: _names(module) for key, module in by_key.items()}
    offers: dict[str, list[str]] = {}
    for key in names:
        for name in names[key].offered:
            offers.setdefault(name, []).append(key)
    needs = {key: {k for name in names[key].wanted for k in offers.get(name, ())} for key in names}
    joined = {key: needs[key] | {k for k in names if key in needs[k]} for key in names}
    placed: set[str] = set()
    for key, module in by_key.items():
        if not joined[key] or (names[key].has_kernel and not needs[key]):
            yield Image.single(module)
        if joined[key] and key not in placed:
            placed.update(group := reachable([key], joined.__getitem__))
            yield from _without_rivals([by_key[k] for k in by_key if k in group], names)


def _without_rivals(modules: list[Module], names: dict[str, _Names]) -> Iterator[Image]:
    placed: set[str] = set()
    for first in modules:
        if first.key in placed:
            continue
        group, defined = [first], names[first.key].strong
        for module in sorted(modules, key=lambda module: module.key in placed):
            if module is not first and defined.isdisjoint(names[module.key].strong):
                group.append(module)
                defined |= names[module.key].strong
        placed.update(module.key for module in group)
        yield Image.linked(f"{first.name} (device link)", group)


def _names(module: Module) -> _Names:
    try:
        texts = [
            grammar.decode_source(ptx.read(), module.name) for ptx in module.choose(DEFAULT_CC)
        ]
        items = [item for text in texts for item in grammar.outline(text, module.name).items]
    except (BinaryError, PtxError):
        items = []  # whoever reads the PTX next reports it
    return _Names(
        frozenset(item.name for item in items if item.defined and item.linkage == "visible"),
        frozenset(item.name for item in items if item.defined and item.linkage),
        frozenset(item.name for item in items if not item.defined),
        any(item.defined and item.kind == "kernel" for item in items),
    )
