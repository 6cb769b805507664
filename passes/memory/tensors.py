"""Two passes for the instructions that swizzle shared memory: tensor copies and `wgmma`."""

from __future__ import annotations

from dataclasses import replace

from ptxc.ir.calls import CallGraph
from ptxc.ir.editing import substitute
from ptxc.ir.nodes import Function, Immediate, Instruction, Module, Operand, Variable
from ptxc.ir.registers import leaves
from ptxc.passes.traversal import each_function, instructions, sound_functions
from ptxc.targets import Target

_PERIOD = 1024  # of the widest swizzle


def _copies_tensor(op: Instruction) -> bool:
    modifiers = op.opcode.modifiers
    return op.opcode.name == "cp" and "tensor" in modifiers and "prefetch" not in modifiers


@each_function
def unguard_tensor_copies(function: Function) -> None:
    """Afterwards a copy's guard is its last operand, so the lanes that it spares can help."""
    for op in filter(_copies_tensor, instructions(function)):
        op.operands, op.guard = (*op.operands, op.guard or Immediate(1)), None


def align_swizzled_memory(module: Module, target: Target) -> None:
    """Afterwards, in a kernel that swizzles, shared arrays start where the pattern does.

    The pattern follows the address. Triton declares 16 bytes of alignment and needs 1,024, which
    on NVIDIA's GPUs the first array has, and so does each after arrays of such sizes.
    """
    sound = list(sound_functions(module))
    swizzling = {
        function
        for function in sound
        if any(op.opcode.name == "wgmma" or _copies_tensor(op) for op in instructions(function))
    }
    if not swizzling:
        return
    calls = CallGraph(module)
    reached = ([kernel, *calls.below(kernel)] for kernel in sound if kernel.is_kernel)
    for function in dict.fromkeys(f for each in reached if swizzling & {*each} for f in each):
        _align(function)


def _align(function: Function) -> None:
    ops = list(instructions(function))
    twins: dict[Operand, Variable] = {}
    for leaf in dict.fromkeys(leaf for op in ops for leaf in leaves(op.operands)):
        if type(leaf) is not Variable or leaf.space != "shared":
            continue
        if leaf.size and leaf.linkage != "extern":  # as far as takes no padding
            leaf.align = max(leaf.align, min(leaf.size & -leaf.size, _PERIOD))
        elif leaf.align < _PERIOD:
            # All dynamic arrays are one. Other kernels of the module keep theirs as it is.
            twins[leaf] = replace(leaf, name=f"{leaf.name}#aligned", align=_PERIOD)
    function.variables += twins.values()
    for op in ops if twins else ():
        op.operands = tuple(substitute(x, lambda leaf: twins.get(leaf, leaf)) for x in op.operands)
