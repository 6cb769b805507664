"""Keep LLVM 22's StructurizeCFG from a hoist that loses values (llvm-project #183792).

When a phi takes the result of an instruction that costs nothing, such as a cast, from the second
side of a branch, that pass hoists the instruction and patches its phis as if the branch were a
plain if-else. In any other shape some paths get poison. No option turns this off, so such a value
goes through a `select`, which has a cost until instruction selection folds it away.
"""

from __future__ import annotations

from collections import defaultdict

from ptxc.targets import Target
from ptxc.toolchain.text import Block, Function, Operand

# The back end moves casts to their uses, and makes loads and arguments into parts of vectors.
_FREE = {
    *("bitcast", "ptrtoint", "ptrtoaddr", "inttoptr", "addrspacecast", "trunc", "sext", "zext"),
    *("freeze", "fneg", "getelementptr", "load", "extractelement", "insertelement"),
    *("extractvalue", "insertvalue", "shufflevector"),
}


def guard(function: Function, target: Target) -> None:
    if not function.find("phi"):
        return
    function.commit()
    blocks = {block.label: block for block in function.blocks}
    predecessors = defaultdict(list)
    for block in function.blocks:
        for successor in block.successors:
            predecessors[successor].append(block.label)
    for block in function.blocks:
        if not _is_exposed(block, blocks, predecessors):
            continue
        join = blocks[block.successors[0]]
        own = {each.result for each in block.instructions}
        for phi in join.instructions[: join.head]:
            value = phi.operands[phi.labels.index(block.label)]
            if value.is_local and _may_be_hoisted(function, value, own):
                phi.set_incoming(block.label, _selected(function, block, value, target).value)


def _is_exposed(block: Block, blocks: dict[str, Block], predecessors: dict[str, list[str]]) -> bool:
    """Whether a block may be the second side of a branch that is no plain if or if-else."""
    if len(block.successors) != 1:
        return False
    name, (join,) = block.label, block.successors
    before = predecessors[name]
    others = {side for each in before for side in blocks[each].successors} - {name, join}
    if len(others) == 1 and len(before) == 1:
        (other,) = others
        is_twin = predecessors[other] == before
        return not (is_twin and sorted(predecessors[join]) == sorted([name, other]))
    return bool(others)


def _may_be_hoisted(function: Function, value: Operand, own: set[str]) -> bool:
    """What is computed from the block's `own` results has to stay in it."""
    made = function.definitions.get(value.value)
    if made is None:
        return True
    if made.opcode not in _FREE and not made.callee.startswith("@llvm.fabs"):
        return False
    return own.isdisjoint([value.value] if made.opcode == "load" else made.locals())


def _selected(function: Function, block: Block, value: Operand, target: Target) -> Operand:
    end, type = block.instructions[-1], value.type
    size = function.insert(end, "i32", "call i32 @llvm.amdgcn.wavefrontsize()")
    true = function.insert(end, "i1", f"icmp eq {size}, {target.wave_size}")
    return function.insert(end, type, f"select {true}, {value}, {type} zeroinitializer")
