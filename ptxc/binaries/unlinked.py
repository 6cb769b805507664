"""Group objects and archives whose relocatable device code has had no device link yet."""

from __future__ import annotations

import re

from ptxc.binaries.modules import Image, Module
from ptxc.binaries.region import BinaryError
from ptxc.targets import DEFAULT_CC

_STRONG_DEFINITION = re.compile(
    rb"^\.visible\s+(?:\.func\s*\([^()]*+\)|(?:\.align\s+\d+|\.attribute\([^()]*+\)|\.\w++)\s*+)++"
    rb"\s*+([\w$]++)",
    re.MULTILINE,
)


def link_together(modules: list[Module]) -> list[Image]:
    """One image of them all; or, where some define the same name, one for each rival."""
    distinct = list({module.key: module for module in modules}.values())
    names = {module.key: _definitions(module) for module in distinct}
    images: list[Image] = []
    placed: set[str] = set()
    for first in distinct:
        if first.key in placed:
            continue
        group, defined = [first], set(names[first.key])
        for module in sorted(distinct, key=lambda module: module.key in placed):
            if module is not first and defined.isdisjoint(names[module.key]):
                group.append(module)
                defined |= names[module.key]
        placed.update(module.key for module in group)
        images.append(Image.linked(f"{first.name} (device link)", group))
    return images


def _definitions(module: Module) -> set[bytes]:
    try:
        texts = [ptx.read() for ptx in module.choose(DEFAULT_CC)]
    except BinaryError:
        return set()  # whoever reads the PTX next reports it
    return {name for text in texts for name in _STRONG_DEFINITION.findall(text)}
