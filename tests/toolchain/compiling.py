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


def compiled(source, arch, **settings):
    """The optimised IR and the assembly."""
    with LlvmModule(emitted(source, arch), TARGETS[arch], **settings) as program:
        program.optimize(2)
        return str(program), program.assembly(2)


def with_code(case, arch, **settings):
    with LlvmModule(emitted(case.ptx, arch), TARGETS[arch], **settings) as program:
        program.optimize(2)
        code, _ = find_linker(TARGETS[arch]).link(program.objects(2))
    return replace(case, code=code, ptx="")
