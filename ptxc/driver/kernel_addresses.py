"""Make a kernel's address that of a variable, in which the runtime stub describes the kernel.

So a kernel that names another needs none of its code, and the two compile apart.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from ptxc.ir.outline import Item, Outline

_SUFFIX, _DESCRIPTION_BYTES = "$kernel", 96  # the stub knows both
_WORD = re.compile(r"[\w$%.]+<?")  # with the bracket, it is a family of registers


def through_variables(outline: Outline) -> Outline:
    kernels = {item.name: item for item in outline.items if item.kind == "kernel"}
    taken = kernels.keys() & {name for item in outline.items for name in item.addresses}
    if not taken:
        return outline
    variables = (_variable(kernel) for name, kernel in kernels.items() if name in taken)
    items = (_renamed(item, item.addresses & taken) for item in outline.items)
    return replace(outline, items=(*variables, *items))


def _variable(kernel: Item) -> Item:
    name = kernel.name + _SUFFIX
    text = f".weak .global .align 8 .b8 {name}[{_DESCRIPTION_BYTES}];"
    return Item("variable", name, text, kernel.path, kernel.line, kernel.column, "weak", "global")


def _renamed(item: Item, names: frozenset[str]) -> Item:
    if not names:
        return item
    head, opening, body = item.text.partition("=" if item.kind == "variable" else "{")
    meant = names - set(Counter(_WORD.findall(head)) - Counter([item.name]))  # not parameters
    body = _WORD.sub(lambda word: word[0] + _SUFFIX * (word[0] in meant), body)
    return replace(
        item,
        text=head + opening + body,
        references=item.references - names | {name + _SUFFIX for name in names},
        addresses=item.addresses - names,
    )
