"""Keep LLVM 22's StructurizeCFG from a hoist that loses values.

When a phi takes the result of an instruction that costs nothing, such as a cast, from the second
side of a branch, that pass hoists the instruction and patches its phis as if the branch were a
plain if-else. In any other shape some paths get poison (llvm-project pull request 183792). No
option turns this off, so such a value goes through a `select`, which has a cost until instruction
selection folds it away.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_NAME = r'(?:"[^"]*"|[-\w$.]+)'
_FUNCTION = re.compile(r"^(define .*\n)((?:.*\n)*?)(?=\}$)", re.MULTILINE)
_FLAGS = "nnan|ninf|nsz|arcp|contract|afn|reassoc|fast"
_LABEL = re.compile(rf"({_NAME}):")
_LOCAL = re.compile(f"%({_NAME})")
_PHI = re.compile(rf"^  %{_NAME} = phi (?:(?:{_FLAGS}) )*(.+?) (\[ .*)$", re.MULTILINE)
_DEFINITION = re.compile(rf"\n  %({_NAME}) = (.*)")
_INCOMING = re.compile(rf"\[ %({_NAME}), %({_NAME}) \]")
# The back end moves casts to their uses, and makes loads and arguments into parts of vectors.
_FREE = re.compile(
    r"bitcast|ptrtoint|inttoptr|addrspacecast|trunc|[sz]ext|freeze|fneg|getelementptr|load"
    r"|(?:extract|insert)(?:element|value)|shufflevector|(?:tail )?call [^@]*@llvm\.fabs"
)
_PROBE = "@llvm.amdgcn.wavefrontsize"


@dataclass
class _Block:
    text: str
    successors: list[str]
    predecessors: list[str] = field(default_factory=list)
    guards: list[str] = field(default_factory=list)


def guard_free_values(module: str, wave_size: int) -> str | None:
    """The module as LLVM prints it, with its guards; None if it needs none."""
    guarded = _FUNCTION.sub(lambda found: found[1] + _guard(found[2], wave_size), module)
    if len(guarded) == len(module):
        return None
    return guarded if _PROBE in module else f"{guarded}\ndeclare i32 {_PROBE}()\n"


def _guard(body: str, wave_size: int) -> str:
    if " = phi " not in body:
        return body
    blocks, count = _blocks(body), 0
    exposed = {name for name in blocks if _is_exposed(name, blocks)}
    definitions = dict(_DEFINITION.findall(body)) if exposed else {}
    for target in {blocks[name].successors[0]: None for name in blocks if name in exposed}:
        for type, incoming in _PHI.findall(blocks[target].text):
            changed = incoming
            for value, source in _INCOMING.findall(incoming):
                if source in exposed and _may_be_hoisted(value, blocks[source].text, definitions):
                    count += 1
                    guard = f"%guard.{count}"
                    blocks[source].guards.append(
                        f"  {guard}.size = call i32 {_PROBE}()\n"
                        f"  {guard}.true = icmp eq i32 {guard}.size, {wave_size}\n"
                        f"  {guard} = select i1 {guard}.true, {type} %{value}, {type} "
                        "zeroinitializer\n"
                    )
                    changed = changed.replace(f"[ %{value}, %{source} ]", f"[ {guard}, %{source} ]")
            if changed != incoming:
                blocks[target].text = blocks[target].text.replace(
                    f"{type} {incoming}", f"{type} {changed}", 1
                )
    return "\n\n".join(map(_with_guards, blocks.values())) + "\n" if count else body


def _blocks(body: str) -> dict[str, _Block]:
    blocks = {}
    for text in body.rstrip("\n").split("\n\n"):
        label = _LABEL.match(text)
        start = max(text.rfind("\n  br "), text.rfind("\n  switch "), 0)
        successors = re.findall(rf"label %({_NAME})", text[start:])
        blocks[label[1] if label else ""] = _Block(text, successors)
    for name, block in blocks.items():
        for successor in block.successors:
            blocks[successor].predecessors.append(name)
    return blocks


def _is_exposed(name: str, blocks: dict[str, _Block]) -> bool:
    """Whether a block may be the second side of a branch that is no plain if or if-else."""
    block = blocks[name]
    if "\n  br label " not in block.text:
        return False
    (target,) = block.successors
    others = {side for before in block.predecessors for side in blocks[before].successors} - {
        name,
        target,
    }
    if len(others) == 1 and len(block.predecessors) == 1:
        (other,) = others
        is_twin = blocks[other].predecessors == block.predecessors
        return not (is_twin and sorted(blocks[target].predecessors) == sorted([name, other]))
    return bool(others)


def _may_be_hoisted(value: str, block: str, definitions: dict[str, str]) -> bool:
    """What is computed from the block's own results has to stay in it."""
    definition = definitions.get(value)
    if definition is None:
        return True
    if not _FREE.match(definition):
        return False
    sources = [value] if definition.startswith("load") else _LOCAL.findall(definition)
    return not any(f"\n  %{source} = " in block for source in sources)


def _with_guards(block: _Block) -> str:
    if not block.guards:
        return block.text
    rest, _, branch = block.text.rpartition("\n")
    return f"{rest}\n{''.join(block.guards)}{branch}"
