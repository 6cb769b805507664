"""Fuzz the PTX reader with atheris: `make fuzz`. Anything but a diagnostic is a finding."""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["ptxc"]):
    import ptxc.grammar.joining
    import ptxc.grammar.reader  # noqa: F401
    from ptxc import grammar
    from ptxc.diagnostics import PtxError

from tests.grammar.mutations import damage


def read(data):
    with contextlib.suppress(PtxError):
        grammar.read(grammar.outline(grammar.decode_source(data, "fuzz.ptx"), "fuzz.ptx"))


def mutate(data, max_size, seed):
    """libFuzzer's changes to bytes rarely make a word of PTX, so half the changes are to words."""
    return (damage(data, seed) if seed % 2 else atheris.Mutate(data, max_size))[:max_size]


if __name__ == "__main__":
    atheris.Setup(sys.argv, read, custom_mutator=mutate)
    atheris.Fuzz()
