"""Damaged PTX gives a code object or a diagnostic: no traceback, abort or hang."""

import pytest

import ptxc
from ptxc import emit, passes
from ptxc.driver.job import INTERNAL_ERROR
from ptxc.targets import parse_target
from tests.grammar.mutations import mutant
from tests.grammar.reading import SEEDS, read

MUTANTS, PARTS = 10_000, 4


def lower(data, target):
    """The LLVM IR, or None where there is a diagnostic."""
    try:
        module = read(data)
        passes.run(module, target)
        emitted = emit.emit_module(module, target)
    except ptxc.PtxError as error:
        assert error.diagnostics
        return None
    assert all(emitted.refused.values())
    return None if emitted.refused else emitted.text


def build(data, arch):
    try:
        assert ptxc.compile(data, arch, jobs=1, cache=False)[:4] == b"\x7fELF"
    except ptxc.PtxError as error:
        assert INTERNAL_ERROR not in str(error)


def test_too_much_local_memory_is_a_diagnostic():
    source = SEEDS["variables"].replace("stack[4]", "stack[1000000]")
    with pytest.raises(ptxc.PtxError, match=r"each thread needs 4000\d+ bytes of local memory"):
        ptxc.compile(source, "gfx1100", jobs=1, cache=False)


@pytest.mark.parametrize("part", range(PARTS))
def test_seeded_mutations(part):
    arch = ("gfx1100", "gfx942")[part // 2]
    target, count = parse_target(arch), MUTANTS // PARTS
    survivors = {}  # by their LLVM IR: each distinct one goes on through LLVM and the linker
    for seed in range(part * count, (part + 1) * count):
        try:
            text = lower(mutant(seed), target)
            if text and survivors.setdefault(text, seed) == seed:
                build(mutant(seed), arch)
        except Exception as error:
            error.add_note(f"mutant {seed}:\n{mutant(seed).decode(errors='replace')}")
            raise
    assert 50 < len(survivors) < count / 2
