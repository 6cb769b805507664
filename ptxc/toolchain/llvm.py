"""Parse, link, optimise and compile one module of LLVM IR, in this process."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache, lru_cache

import llvmlite.binding as llvm

from ptxc.targets import TRIPLE, Target
from ptxc.toolchain import huge_code, pipeline
from ptxc.toolchain.free_values import guard_free_values
from ptxc.toolchain.libraries import DeviceLibraries, control_files
from ptxc.toolchain.regions import divide_long_blocks

_LIBRARIES = ("ocml", "ockl")
_PREFIXES = tuple(f"__{library}_" for library in _LIBRARIES)


class LlvmModule:
    """Each module has a context of its own, so that its code does not depend on earlier ones.

    `rewriting` is entered around the work that is not LLVM's, so that it can be timed apart.
    """

    def __init__(
        self,
        text: str,
        target: Target,
        rewriting: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        _initialize()
        self._target, self._rewriting = target, rewriting
        with rewriting():
            self._text = huge_code.cut_long_blocks(text)
        with ExitStack() as stack:
            self._context = stack.enter_context(llvm.create_context())
            self._module = stack.enter_context(llvm.parse_assembly(self._text, self._context))
            self._module.verify()
            self._resources = stack.pop_all()

    def __enter__(self) -> LlvmModule:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def __str__(self) -> str:
        return str(self._module)

    def link_libraries(self, libraries: DeviceLibraries) -> None:
        """Bring in the functions of ocml and ockl that the module calls, as internal ones."""
        names = frozenset(
            function.name
            for function in self._module.functions
            if function.is_declaration and function.name.startswith(_PREFIXES)
        )
        if names:
            excerpt = _excerpt(libraries, self._target, names)
            self._module.link_in(llvm.parse_bitcode(excerpt, self._context))
            for name in names:
                self._module.get_function(name).linkage = "internal"

    def optimize(self, level: int) -> None:
        machine, wave_size = _machine(self._target, level), self._target.wave_size
        with self._rewriting():
            plan = pipeline.plan(self._text, level)
        pipeline.optimize(self._module, plan, self._target, machine)
        pipeline.configure_back_end(plan)
        optimized = text = str(self._module)
        with self._rewriting():
            if plan.is_huge:
                text = huge_code.break_integer_chains(text, wave_size)
            text = guard_free_values(text, wave_size) or text
            text = divide_long_blocks(text) if level else text
        if text != optimized:
            self._replace(text)

    def _replace(self, text: str) -> None:
        self._module.close()
        self._module = self._resources.enter_context(llvm.parse_assembly(text, self._context))
        self._module.verify()

    def code(self, level: int) -> bytes:
        return bytes(_machine(self._target, level).emit_object(self._module))

    def assembly(self, level: int) -> str:
        machine = _machine(self._target, level)
        machine.set_asm_verbosity(True)
        try:
            return str(machine.emit_assembly(self._module))
        finally:
            machine.set_asm_verbosity(False)


@cache
def _initialize() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for option in pipeline.LLVM_OPTIONS:
        llvm.set_option("ptxc", option)


@cache
def _machine(target: Target, level: int) -> llvm.TargetMachine:
    features = ",".join(feature[-1] + feature[:-1] for feature in target.features)
    return llvm.Target.from_triple(TRIPLE).create_target_machine(
        target.name, features, opt=level, reloc="pic", codemodel="default"
    )


@lru_cache(maxsize=256)
def _excerpt(libraries: DeviceLibraries, target: Target, names: frozenset[str]) -> bytes:
    """Bitcode of the named functions and what they need, with the control constants folded."""
    folder = libraries.fetch()
    files = [f"{each}.bc" for each in _LIBRARIES if any(f"__{each}_" in name for name in names)]
    files += [name for name in control_files(target) if (folder / name).exists()]
    # The linker takes from a library only what is declared, and goes by the name alone.
    declarations = "".join(f'declare void @"{name}"()\n' for name in sorted(names))
    with llvm.create_context() as context, llvm.parse_assembly(declarations, context) as module:
        for name in files:
            module.link_in(llvm.parse_bitcode((folder / name).read_bytes(), context))
        for value in (*module.functions, *module.global_variables):
            if value.name in names and value.is_declaration:
                raise RuntimeError(f"the device libraries in {folder} have no {value.name}")
            if not value.is_declaration and not value.name.startswith("llvm."):
                value.linkage = "external" if value.name in names else "internal"
        pipeline.fold_constants(module, _machine(target, 2))
        for function in module.functions:
            is_maths = function.name.startswith("__ocml") and not function.is_declaration
            if is_maths and b"noinline" not in b"".join(function.attributes):
                function.add_function_attribute("alwaysinline")
        return bytes(module.as_bitcode())
