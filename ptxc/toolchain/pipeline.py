"""Which of LLVM's passes run at each level of optimisation.

PTX has been through an optimiser already. What is left is to tidy what the lowering made, which a
few passes do in a ninth of the time of LLVM's standard pipeline. That pipeline is kept for dense
arithmetic, where it pays: llvmlite offers the widening of loads and the pairing of floats for
packed instructions in no other way.
"""

from __future__ import annotations

from typing import NamedTuple

import llvmlite.binding as llvm

from ptxc.targets import Target
from ptxc.toolchain.huge_code import has_huge_function
from ptxc.toolchain.inlining import worth_inlining

# The back end's own strength reduction and reassociation repeat what NVIDIA's compiler has done.
LLVM_OPTIONS: tuple[str, ...] = ("-disable-lsr", "-opt-disable=slsr,nary-reassociate")
# HIP gives a kernel the larger of its fixed scratch and the stack limit, not their sum, so the
# fixed size must include room for recursion. CUDA gives 1 KiB, to smaller frames.
LLVM_OPTIONS += ("-amdgpu-assume-external-call-stack-size=4096",)
# The scheduler's second and third tries, for occupancy. In a huge function they gain nothing.
_RETRIES = ("unclustered-high-rp", "clustered-low-occupancy")

_MINIMAL = ("always_inliner", "global_dead_code_eliminate", "sroa")
_SHORT = (*_MINIMAL, "instruction_combine", "simplify_cfg")

_FUSED = "call float @llvm.fma.f32("
_LEAST_FUSED = 32  # in one block
_LINES_PER_FUSED = 4


class Plan(NamedTuple):
    level: int
    inlined: list[str]
    is_huge: bool
    standard: bool  # LLVM's standard pipeline follows the short one


def plan(text: str, level: int) -> Plan:
    """What to do with a module of LLVM IR as ptxc emits it."""
    is_huge = has_huge_function(text)
    pays = not is_huge and any(map(_is_dense, text.split(":\n")))
    inlined = worth_inlining(text) if level else []
    return Plan(level, inlined, is_huge, standard=level == 3 or (level == 2 and pays))


def optimize(
    module: llvm.ModuleRef, plan: Plan, target: Target, machine: llvm.TargetMachine
) -> None:
    for name in plan.inlined:
        module.get_function(name).add_function_attribute("alwaysinline")
    _run(module, machine, *(_SHORT if plan.level else _MINIMAL))
    if plan.standard:
        _run_standard(module, machine, target, plan.level)
    if plan.is_huge:
        _run(module, machine, "instruction_namer")  # for `break_integer_chains`


def configure_back_end(plan: Plan) -> None:
    """LLVM's options belong to the process, so these are set again for each module."""
    for stage in _RETRIES:
        llvm.set_option("ptxc", f"-amdgpu-disable-{stage}-reschedule={int(plan.is_huge)}")


def fold_constants(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    """Drop the branches of library code that are for other GPUs, which would not compile."""
    _run(module, machine, "ipsccp", "simplify_cfg", "global_dead_code_eliminate")


def _is_dense(block: str) -> bool:
    """Whether a block is mostly multiply-adds, as the inner loop of a matrix product is."""
    fused = block.count(_FUSED)
    return fused >= _LEAST_FUSED and fused * _LINES_PER_FUSED >= block.count("\n")


def _run_standard(
    module: llvm.ModuleRef, machine: llvm.TargetMachine, target: Target, level: int
) -> None:
    with llvm.create_pipeline_tuning_options(level) as tuning:
        # The PTX is unrolled as far as its author wanted, and each thread is a vector's lane.
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
        tuning.slp_vectorization = "packed_f32" in target.capabilities
        with (
            llvm.create_pass_builder(machine, tuning) as builder,
            builder.getModulePassManager() as passes,
        ):
            passes.run(module, builder)


def _run(module: llvm.ModuleRef, machine: llvm.TargetMachine, *names: str) -> None:
    with (
        llvm.create_pipeline_tuning_options(2) as tuning,
        llvm.create_pass_builder(machine, tuning) as builder,
        llvm.create_new_module_pass_manager() as passes,
    ):
        for name in names:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
