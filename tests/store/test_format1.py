"""The first release wrote format1/store, and every later one must open it. Never remake it."""

import hashlib
from pathlib import Path

from ptxc.binaries import scan
from ptxc.store import BASE, WHOLE, Entry, Store, kernel_part, upkeep
from ptxc.toolchain.code_object import read_kernels

FOLDER = Path(__file__).with_name("format1")
KEY = hashlib.sha256((FOLDER / "counting.ptx").read_bytes().strip()).hexdigest()


def test_it_verifies_and_its_input_still_has_the_same_key():
    store = Store(FOLDER / "store")
    found = [(each.entry.target, each.damage) for each in upkeep.survey(store, check_objects=True)]
    assert (found, store.cc) == ([("gfx1100", {}), ("gfx942", {})], 89)
    assert list(scan([FOLDER / "counting.ptx"]).images) == [KEY]


def test_a_whole_module_loads():
    store = Store(FOLDER / "store")
    manifest = store.load(Entry(KEY, "gfx1100", (0, 9999)), WHOLE)
    take, refused = manifest.kernels
    assert (take.parameters, take.ptx_target, take.refused) == (((0, 8), (8, 4)), 90, "")
    assert refused.refused.startswith("counting.ptx:20:5: error: wgmma")
    assert list(read_kernels(store.code(manifest))) == ["take"]


def test_a_kernel_that_was_compiled_apart_loads():
    store, entry = Store(FOLDER / "store"), Entry(KEY, "gfx942", (0, 9999))
    assert [(each.name, each.size) for each in store.load(entry, BASE).variables] == [
        ("counter", 4)
    ]
    assert [name for _, name in store.load(entry, kernel_part("take")).imports] == ["counter"]
