"""`precompile` and `jit` replace what an older release stored, and nothing that is better."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ptxc import __version__
from ptxc.diagnostics import Diagnostic
from ptxc.driver.compiler import Compiler
from ptxc.driver.job import INTERNAL_ERROR, Kernel
from ptxc.store import WHOLE, Store
from tests.released.files import TALLY, old_store, releases


def status(report):
    (module,) = report["modules"]
    return module["status"]


def is_outdated(ptxc):
    (entry,) = json.loads(ptxc("store", "list", "--json").stdout)["entries"]
    return entry["outdated"]


@pytest.mark.parametrize(("kind", "changes"), [("apart", {}), ("whole", {"error": "refused"})])
def test_precompile_rebuilds_an_old_entry_once(ptxc, precompile, kind, changes):
    store = old_store(kind, Path("store"), **changes)
    assert is_outdated(ptxc)
    assert [status(precompile(TALLY)) for _ in range(2)] == ["compiled", "present"]
    assert (releases(store)[WHOLE], is_outdated(ptxc)) == (__version__, False)


def test_other_tools_are_no_miss_but_other_source_is(precompile, monkeypatch):
    precompile(TALLY)
    monkeypatch.setattr(Compiler, "identity", lambda *_: f"{__version__}+other.tools")
    assert status(precompile(TALLY)) == "present"
    monkeypatch.setattr("ptxc.application.precompile.own_code", lambda: "edited")
    assert status(precompile(TALLY)) == "compiled"


def test_a_later_release_is_left_alone(ptxc, precompile):
    store = old_store("whole", Path("store"), compiler="0.10.0+later", retry=True)
    assert status(precompile(TALLY)) == "present"
    ptxc("jit", "--arch=gfx1100", "--whole", input=TALLY.read_bytes())
    old_store("whole", Path("older")).copy_to(store.path)
    assert releases(store) == {WHOLE: "0.10.0"}


def test_a_successor_that_lost_a_kernel_to_a_crash_replaces_nothing(ptxc, precompile, monkeypatch):
    compile_all = Compiler.compile_all

    def crashing(*arguments):
        lost = Kernel("peek", (Diagnostic(f"{INTERNAL_ERROR}killed"),))
        for module in compile_all(*arguments):
            yield replace(module, kernels=(module.kernels[0], lost))

    monkeypatch.setattr(Compiler, "compile_all", crashing)
    old_store("whole", Path("store"))
    assert "killed" in precompile(TALLY, status=1)["output"]
    done = ptxc("jit", "--arch=gfx1100", "--whole", input=TALLY.read_bytes(), status=1)
    assert "killed" in done.stderr
    assert releases(Store()) == {WHOLE: "0.1.0"}
