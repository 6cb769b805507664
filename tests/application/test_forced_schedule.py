"""`--cooperative always` reaches the compiler, and its results never pass for ordinary ones."""

import json

import pytest

import ptxc as library

PTX = """.version 8.0
.target sm_80
.address_size 64
.entry swap(.param .u64 to) {
    .reg .u64 p; .reg .u32 t;
    ld.param.u64 p, [to]; mov.u32 t, %tid.x; mad.wide.u32 p, t, 4, p;
    shfl.sync.bfly.b32 t, t, 1, 31, -1; st.global.u32 [p], t; ret;
}
"""


def test_compile_forces_the_schedule_past_the_cache(ptxc, file):
    def reason(*flags):
        words = ["--arch", "gfx1100", "-j1", "--report", "-", *flags]
        report = json.loads(ptxc("compile", file("swap.ptx", PTX.encode()), *words).stdout)
        return report["kernels"][0]["cooperative"]

    assert reason() is None
    assert "--cooperative always" in reason("--cooperative", "always")
    assert reason("--cooperative", "auto") is None


def test_precompile_keeps_both_kinds_and_prune_loses_neither(ptxc, precompile, file, tmp_path):
    path = file("swap.ptx", PTX.encode())
    for status in ("compiled", "present"):
        for flags in ([], ["--cooperative", "always"]):
            assert precompile(path, *flags)["modules"][0]["status"] == status
        ptxc("store", "prune", path)
    entries = json.loads(ptxc("store", "list", "--json").stdout)["entries"]
    assert [entry["cooperative"] for entry in entries] == ["auto", "always"]
    assert len(list(tmp_path.glob("store/objects/*"))) == 2


def test_the_python_api_takes_the_same_choice():
    assert library.compile(PTX, "gfx1100", cooperative="always") != library.compile(PTX, "gfx1100")
    with pytest.raises(ValueError, match="cooperative is True"):
        library.compile(PTX, "gfx1100", cooperative=True)
