"""Pick kernels by pattern."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from ptxc.diagnostics import demangle

_BRACKETED = re.compile(r"<[^<>()]*>|\([^<>()]*\)")


def matches(kernel: str, pattern: str) -> bool:
    """Whether a shell-style pattern fits one of the kernel's spellings as a whole."""
    return any(name == pattern or fnmatchcase(name, pattern) for name in spellings(kernel))


def spellings(kernel: str) -> list[str]:
    """`_ZN2ns3addIfEEvPT_`, `void ns::add<float>(float*)`, `ns::add<float>`, `ns::add`, `add`."""
    signature = demangle(kernel)
    if signature == kernel:
        return [kernel]
    instance = signature[: _parameters_start(signature)].removeprefix("void ")
    qualified, found = instance, 1
    while found:
        qualified, found = _BRACKETED.subn("", qualified)
    return [kernel, signature, instance, qualified, qualified.rpartition("::")[2]]


def _parameters_start(signature: str) -> int:
    depth = 0
    for index in reversed(range(len(signature))):
        depth += {")": 1, "(": -1}.get(signature[index], 0)
        if depth == 0:
            return index if signature[index] == "(" else len(signature)
    return len(signature)
