"""Cut from the device libraries the functions that a module calls."""

from __future__ import annotations

from contextlib import closing
from functools import lru_cache

from ptxc.targets import Target
from ptxc.toolchain.bindings import Binding, Machine
from ptxc.toolchain.libraries import DeviceLibraries, control_files
from ptxc.toolchain.text import Module

_LIBRARIES = ("ocml", "ockl")
_PREFIXES = tuple(f"@__{library}_" for library in _LIBRARIES)
# These drop the branches that are for other GPUs, which would not compile.
_FOLDING = ("ipsccp", "simplifycfg", "globaldce")


def library_calls(module: Module) -> frozenset[str]:
    return frozenset(name[1:] for name in module.functions if name.startswith(_PREFIXES))


@lru_cache(maxsize=256)
def excerpt(
    llvm: Binding, libraries: DeviceLibraries, target: Target, names: frozenset[str]
) -> bytes:
    """Bitcode of the named functions and what they need, with the control constants folded."""
    folder = libraries.fetch()
    files = [f"{each}.bc" for each in _LIBRARIES if any(f"__{each}_" in name for name in names)]
    files += [name for name in control_files(target) if (folder / name).exists()]
    # The linker takes from a library only what is declared, and goes by the name alone.
    declarations = "".join(f"declare void @{name}()\n" for name in sorted(names))
    with closing(llvm.parse(declarations)) as program:
        for name in files:
            program.link((folder / name).read_bytes())
        module = Module(program.text())
    for name in names:
        if not module.functions[f"@{name}"].is_defined:
            raise RuntimeError(f"the device libraries in {folder} have no {name}")
    for function in module.defined:
        function.set_linkage("external" if function.name[1:] in names else "internal")
        if function.name.startswith("@__ocml") and not module.has_attribute(function, "noinline"):
            function.add_attribute("alwaysinline")
    for name, variable in module.variables.items():
        if "external" not in variable.keywords and not name.startswith("@llvm."):
            module.variables[name] = variable.made_internal()
    with closing(llvm.parse(str(module))) as program:
        program.run(_FOLDING, Machine(target.name, ",".join(target.llvm_features), 2))
        return program.bitcode()
