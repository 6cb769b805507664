"""Take PTX through the toolchain in this process, with either LLVM and any workarounds."""

from dataclasses import replace
from functools import cache

import pytest

from ptxc import grammar, passes
from ptxc.emit import emit_module
from ptxc.targets import TARGETS
from ptxc.toolchain.linker import find_linker
from ptxc.toolchain.llvm import LlvmModule
from ptxc.toolchain.llvm_builds import find_llvm

BUILDS = ("conda-forge", "llvmlite")


@cache
def build(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTXC_LLVM", name)
        return find_llvm()


def emitted(source, arch):
    module = grammar.read(grammar.outline(source, "test.ptx"))
    passes.run(module, TARGETS[arch])
    return emit_module(module, TARGETS[arch]).text


def compiled(source, arch, level=2, **settings):
    """The optimised IR and the assembly."""
    with LlvmModule(emitted(source, arch), TARGETS[arch], **settings) as program:
        program.optimize(level)
        return str(program), program.assembly(level)


def with_code(case, arch, level=2, **settings):
    with LlvmModule(emitted(case.ptx, arch), TARGETS[arch], **settings) as program:
        program.optimize(level)
        code, _ = find_linker(TARGETS[arch]).link(program.objects(level))
    return replace(case, code=code, ptx="")
