"""Keep LLVM 22's StructurizeCFG from a hoist that loses values (llvm-project #183792).

When a phi takes the result of an instruction that costs nothing, such as a cast, from the second
side of a branch, that pass hoists the instruction and patches its phis as if the branch were a
plain if-else. In any other shape some paths get poison. No option turns this off, so such a value
goes through a `select`, which has a cost until instruction selection folds it away.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial

from ptxc.targets import Target
from ptxc.toolchain.text import Block, Function, Operand

_Edges = Mapping[str, Sequence[str]]
# Nothing else is safe. The back end moves casts away from their operands, makes loads, arguments
# and vectors into parts of vectors, and counts many intrinsics as free.
_NEVER_FREE = {
    *("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "icmp", "fcmp", "select"),
    *("fadd", "fsub", "fmul", "@llvm.fma.f32", "@llvm.fma.f64", "phi"),
}


def guard(function: Function, target: Target) -> None:
    if not function.find("phi"):
        return
    function.commit()
    successors = {block.label: block.successors for block in function.blocks}
    predecessors = defaultdict(list)
    for block in function.blocks:
        for successor in block.successors:
            predecessors[successor].append(block.label)
    blocks = {block.label: block for block in function.blocks}
    for join in function.blocks:
        phis = join.instructions[: join.head]
        for label in dict.fromkeys(predecessors[join.label]) if phis else ():
            if _is_exposed(label, join.label, successors, predecessors):
                selected = cache(partial(_selected, function, blocks[label], target))
                # An entry block may go by a number that stands nowhere else.
                name = label or next(each for each in phis[0].labels if each not in blocks)
                for phi in phis:
                    value = phi.operands[phi.labels.index(name)]
                    if _may_be_free(function, value):
                        phi.set_incoming(name, selected(value).value)


def _is_exposed(name: str, join: str, successors: _Edges, predecessors: _Edges) -> bool:
    """Whether an edge may leave the second side of a branch that is no plain if or if-else."""
    is_split = len(successors[name]) > 1  # the back end may give such an edge a block of its own
    before = [name] if is_split else predecessors[name]
    others = {side for each in before for side in successors[each]} - {name, join}
    if len(others) == 1 and len(before) == 1:
        (other,) = others
        is_twin = predecessors[other] == before
        return not (is_twin and sorted(predecessors[join]) == sorted([name, other]))
    return bool(others)


def _may_be_free(function: Function, value: Operand) -> bool:
    if not value.is_local:
        return "@" in value.value  # an address in shared memory becomes instructions
    made = function.definitions.get(value.value)
    return made is None or value.type[0] == "<" or (made.callee or made.opcode) not in _NEVER_FREE


def _selected(function: Function, block: Block, target: Target, value: Operand) -> Operand:
    end, type = block.instructions[-1], value.type
    size = function.insert(end, "i32", "call i32 @llvm.amdgcn.wavefrontsize()")
    true = function.insert(end, "i1", f"icmp eq {size}, {target.wave_size}")
    return function.insert(end, type, f"select {true}, {value}, {type} zeroinitializer")
