"""LLVM through llvmlite."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import cache

import llvmlite.binding as llvm

from ptxc.targets import TRIPLE
from ptxc.toolchain.bindings import Machine

_PASSES = {
    "always-inline": "always_inliner",
    "globaldce": "global_dead_code_eliminate",
    "instcombine": "instruction_combine",
    "ipsccp": "ipsccp",
    "simplifycfg": "simplify_cfg",
    "sroa": "sroa",
}


class Llvmlite:
    def __init__(self) -> None:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()

    def set_option(self, option: str) -> None:
        llvm.set_option("ptxc", option)

    def parse(self, text: str) -> _Program:
        return _Program(text)


class _Program:
    def __init__(self, text: str) -> None:
        with ExitStack() as stack:
            self._context = stack.enter_context(llvm.create_context())
            self._module = stack.enter_context(llvm.parse_assembly(text, self._context))
            self._module.verify()
            self._resources = stack.pop_all()

    def text(self) -> str:
        return str(self._module)

    def bitcode(self) -> bytes:
        return bytes(self._module.as_bitcode())

    def link(self, bitcode: bytes) -> None:
        self._module.link_in(llvm.parse_bitcode(bitcode, self._context))

    def make_internal(self, functions: Iterable[str]) -> None:
        for name in functions:
            self._module.get_function(name).linkage = "internal"

    def run(self, passes: Sequence[str], machine: Machine) -> None:
        with (
            llvm.create_pipeline_tuning_options(2) as tuning,
            llvm.create_pass_builder(_machine(machine), tuning) as builder,
            llvm.create_new_module_pass_manager() as manager,
        ):
            for name in passes:
                getattr(manager, f"add_{_PASSES[name]}_pass")()
            manager.run(self._module, builder)

    def run_standard(self, machine: Machine, pair_floats: bool) -> None:
        with llvm.create_pipeline_tuning_options(machine.level) as tuning:
            tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
            tuning.slp_vectorization = pair_floats
            with (
                llvm.create_pass_builder(_machine(machine), tuning) as builder,
                builder.getModulePassManager() as manager,
            ):
                manager.run(self._module, builder)

    def code(self, machine: Machine) -> bytes:
        return bytes(_machine(machine).emit_object(self._module))

    def assembly(self, machine: Machine) -> str:
        made = _machine(machine)
        made.set_asm_verbosity(True)
        try:
            return str(made.emit_assembly(self._module))
        finally:
            made.set_asm_verbosity(False)

    def close(self) -> None:
        self._resources.close()


@cache
def _machine(machine: Machine) -> llvm.TargetMachine:
    return llvm.Target.from_triple(TRIPLE).create_target_machine(
        machine.processor, machine.features, opt=machine.level, reloc="pic", codemodel="default"
    )
