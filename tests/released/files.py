"""What each release wrote from tally.ptx, for gfx1100. Never remake these files.

`whole` is the store of `precompile`, `apart` that of `jit --kernel` for each kernel, and `dump`
a capture of `bump` and then `peek` over the stub.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from ptxc.store import Store

FIRST = Path(__file__).with_name("0.1.0")
TALLY = FIRST / "tally.ptx"


def old_store(kind, path, **changes):
    """A copy of a store of the first release, with these changes to each manifest."""
    store = Store(shutil.copytree(FIRST / kind, path))
    for file in path.rglob("*.manifest") if changes else ():
        (entry,) = store.entries()
        file.write_bytes(replace(store.read(entry, file.stem), **changes).encode())
    return store


def releases(store):
    """Which release built each manifest of the store's one entry."""
    (entry,) = store.entries()
    return {part: store.load(entry, part).compiler.split("+")[0] for part in store.parts(entry)}
