"""Kernels still match their recordings with most of their shared memory in device memory."""

import random
import re

import pytest

from ptxc import grammar, passes
from ptxc.emit import emit_module
from ptxc.targets import parse_target
from ptxc.toolchain.text import Module
from tests.conformance import runner
from tests.conformance.share import groups

LDS = 256
ACCESSES = ("load", "store", "atomicrmw", "cmpxchg")


def with_shared(group):
    return [case for case in groups()[group] if ".shared" in case.ptx]


@pytest.mark.skipif(not runner.is_simulated(), reason="it names its targets")
@pytest.mark.parametrize("arch", ["gfx1201", "gfx942"])
def test_cases_match_on_a_tiny_lds(arch):
    names = ("atomic", "matrix", "mbarrier", "copy", "barrier", "routes", "random")
    chosen = [random.Random(arch).choice(with_shared(group)) for group in names]
    with runner.Runner(arch, lds=LDS) as running:
        assert [result.problem for result in running.run(chosen)] == [""] * len(names)


@pytest.mark.parametrize("group", ["memory", "atomic", "matrix", "mbarrier", "copy", "cluster"])
def test_no_lowering_goes_straight_to_the_lds(group):
    """Only the compiler's own variables, which are never past its end, may be reached so."""
    target = parse_target("gfx1100")
    for case in with_shared(group):
        module = grammar.read(grammar.outline(case.ptx, case.name))
        passes.run(module, target)
        emitted = emit_module(module, target, overflow="all")
        assert not emitted.refused
        direct = [
            each.text
            for function in Module(emitted.text).defined
            if not re.match(r"@ptxc\.(overflow|count)\.", function.name)
            for block in function.blocks
            for each in block.instructions
            if each.opcode in ACCESSES
            and each.operands[each.opcode == "store"].type == "ptr addrspace(3)"  # its address
            and "@ptxc.overflow" not in each.text
        ]
        assert direct == [], case.name
