"""What makes the simulator be built again."""

import shutil

from ptxc.simulation import build


def test_a_header_outdates_only_the_files_that_see_it(tmp_path, monkeypatch):
    def digests(folder, changed=None):
        sources = shutil.copytree(original, tmp_path / folder)
        if changed:
            (sources / changed).write_text("#pragma once\n")
        monkeypatch.setattr(build, "SOURCES", sources)
        return [build._digest([sources / each]) for each in ("isa/lds.cpp", "isa/dpp.cpp")]

    original = build.SOURCES
    lds, dpp = digests("first")
    assert digests("moved") == [lds, dpp]
    changed_lds, same_dpp = digests("direct", "isa/transfer.h")
    assert (changed_lds != lds, same_dpp) == (True, dpp)
    assert set(digests("indirect", "machine/base.h")).isdisjoint({lds, dpp})
