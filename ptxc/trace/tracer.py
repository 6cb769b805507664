"""Build the tracer of runtime_stub/trace/, and say how a program is put on it."""

from __future__ import annotations

import json
import platform
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ptxc.diagnostics import ToolchainError
from ptxc.runtime.api.header import Header
from ptxc.runtime.api.interface import Interface
from ptxc.runtime.build import built_once, stub_sources
from ptxc.runtime.exports import SOURCES, newest
from ptxc.runtime.objects import run_compiler
from ptxc.trace.signatures import rows

LIBRARY = "libptxc-trace.so"
_SPARE_THUNKS = 8192  # each static copy of the runtime looks up about 500 functions
_BORROWED = ("store/image.c", "store/sections.c", "store/sha256.c", "common/map.c")


def tracer_path(announce: Callable[[str], None] = print) -> Path:
    if platform.machine() != "x86_64":
        raise ToolchainError(f"the tracer runs on x86-64 only, and this is {platform.machine()}")
    sources = [Path(__file__), Path(__file__).with_name("signatures.py"), *stub_sources()]
    sources += sorted(SOURCES.glob("trace/*.*"))
    return built_once("the tracer", build, sources, False, announce) / LIBRARY


def preloading(library: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """What to change in `environment`."""

    def first(name: str, entry: object) -> dict[str, str]:
        return {name: ":".join(filter(None, [str(entry), environment.get(name)]))}

    if set(str(library)) & set(":;"):
        raise ToolchainError(
            f"the dynamic loader cannot use {library}, which has a `:` or `;` in it: "
            "set XDG_CACHE_HOME to another folder"
        )
    if " " in str(library):  # a space ends an entry of LD_PRELOAD
        return first("LD_LIBRARY_PATH", library.parent) | first("LD_PRELOAD", library.name)
    return first("LD_PRELOAD", library)


def build(folder: Path, compiler: Sequence[str], flags: Sequence[str] = ()) -> None:
    """Make `folder`, which must not exist: it appears whole or not at all."""
    table = rows()
    initialisers = (
        f"""{{"{name}", {since}, '{result}', {"NULL" if text is None else json.dumps(text)}}},"""
        for name, since, result, text in table
    )
    thunks = (
        "thunk" if index and table[index - 1][0] == row[0] else f"export {row[0]}"
        for index, row in enumerate(table)
    )
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".building-") as name:
        work = Path(name).absolute()
        (work / "out").mkdir()
        # What the tracer reads of the runtime's structures is the same in all its versions.
        (work / "api.h").write_text(Header(Interface(newest("libcudart"))).text())
        (work / "exports.inc").write_text("\n".join(thunks) + "\n")
        lines = ['#include "trace/trace.h"', "const struct signature signatures[] = {"]
        (work / "signatures.c").write_text("\n".join([*lines, *initialisers, "};\n"]))
        sources = [*sorted(SOURCES.glob("trace/*.[cS]")), *(SOURCES / each for each in _BORROWED)]
        (work / "exports.map").write_text("{ global: cu*; __cuda*; dlsym; local: *; };\n")
        arguments = [
            *("-shared", "-o", f"out/{LIBRARY}", "-I.", "signatures.c", *map(str, sources)),
            *(f"-DSIGNATURES={len(table)}", f"-DSPARE_THUNKS={_SPARE_THUNKS}"),
            *("-Wl,--version-script,exports.map", "-ldl", "-lpthread", *flags),
        ]
        run_compiler(compiler, arguments, work)
        (work / "out").rename(folder)
