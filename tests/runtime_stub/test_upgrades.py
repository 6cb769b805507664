"""What the stub does with code that another release compiled."""

import os

import pytest

import ptxc
from ptxc.store import BASE, WHOLE, KernelRecord, Store, kernel_part
from tests.released.files import FIRST, TALLY, old_store, releases
from tests.runtime_stub.test_misses import executable

NOW = ptxc.__version__


def run(machine, *kernels, image=TALLY, **options):
    """The script loads the module twice, which must not say anything twice."""
    script = f"""
        start()
        for _ in range(2):
            module = made(cuda.cuModuleLoad, {bytes(image)!r})
            print(*(stored(module, name) for name in {kernels or ("bump", "peek")!r}))
    """
    done = machine.script(script, **options)
    assert done.stdout == ("40\n" if kernels else "40 42\n") * 2
    return done.stderr


def test_a_code_object_of_the_first_release_runs(machine):
    assert run(machine, image=FIRST / "tally.hsaco", jit=False) == ""


@pytest.mark.parametrize("kind", ["whole", "apart"])
def test_without_jit_an_old_store_runs_with_one_warning(machine, kind):
    store = old_store(kind, machine.store)
    said = run(machine, jit=False)
    assert said.count("ptxc: ") == said.count("ptxc: warning: ") == 1
    assert "ptxc 0.1.0 compiled" in said
    assert f"run ptxc precompile {TALLY} --arch gfx1100" in said
    assert set(releases(store).values()) == {"0.1.0"}


def test_an_old_module_is_rebuilt_whole_and_its_refusal_goes(machine):
    refusal = KernelRecord("peek", refused="it was refused")
    store = old_store("whole", machine.store, kernels=(KernelRecord("bump"), refusal))
    said = run(machine, "peek")
    assert (said.count("rebuilding modules"), "warning" in said) == (1, False)
    assert releases(store) == {WHOLE: NOW}
    assert run(machine, jit=False) == ""


def test_old_kernels_that_lie_apart_are_rebuilt_as_they_are_used(machine):
    store = old_store("apart", machine.store)
    run(machine, "peek")
    assert releases(store) == {BASE: NOW, kernel_part("peek"): NOW, kernel_part("bump"): "0.1.0"}
    assert run(machine, jit=False).count("warning") == 1
    run(machine)
    assert set(releases(store).values()) == {NOW}


def test_where_rebuilding_fails_the_old_code_runs_with_one_warning(machine, tmp_path):
    old_store("apart", machine.store)
    python = executable(tmp_path / "python", "echo 'the disk is full' >&2; exit 1")
    said = run(machine, PTXC_PYTHON=python)
    assert (said.count("warning"), said.count("the disk is full")) == (1, 1)


def test_the_successor_of_a_read_only_entry_goes_to_the_cache_folder(machine, tmp_path):
    store = old_store("whole", machine.store)
    machine.store.chmod(0o555)
    if os.geteuid() == 0:  # root could write there all the same
        plain = machine.plain
        drop = ("setpriv", "--bounding-set=-dac_override")
        machine.plain = lambda *words, **options: plain(*drop, *words, **options)
    assert "warning" not in run(machine, XDG_CACHE_HOME=tmp_path / "cache")
    assert run(machine, jit=False, XDG_CACHE_HOME=tmp_path / "cache") == ""
    assert releases(store) == {WHOLE: "0.1.0"}
    assert releases(Store(tmp_path / "cache/ptxc/store")) == {WHOLE: NOW}


@pytest.mark.parametrize("compiler", [f"{NOW}+other.tools", "0.10.0+later", "10.0.0+later"])
def test_other_tools_and_later_releases_are_no_miss(machine, compiler):
    old_store("whole", machine.store, compiler=compiler)
    assert run(machine, PTXC_PYTHON="/no/compiler") == ""
