"""Which of LLVM's passes run at each level of optimisation."""

from __future__ import annotations

import llvmlite.binding as llvm

LLVM_OPTIONS: tuple[str, ...] = ()


def optimize(module: llvm.ModuleRef, machine: llvm.TargetMachine, level: int) -> None:
    if level == 0:
        _run(module, machine, "always_inliner", "global_dead_code_eliminate", "sroa")
        return
    with llvm.create_pipeline_tuning_options(level) as tuning:
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
        with (
            llvm.create_pass_builder(machine, tuning) as builder,
            builder.getModulePassManager() as passes,
        ):
            passes.run(module, builder)


def fold_constants(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    """Drop the branches of library code that are for other GPUs, which would not compile."""
    _run(module, machine, "ipsccp", "simplify_cfg", "global_dead_code_eliminate")


def _run(module: llvm.ModuleRef, machine: llvm.TargetMachine, *names: str) -> None:
    with (
        llvm.create_pipeline_tuning_options(2) as tuning,
        llvm.create_pass_builder(machine, tuning) as builder,
        llvm.create_new_module_pass_manager() as passes,
    ):
        for name in names:
            getattr(passes, f"add_{name}_pass")()
        passes.run(module, builder)
