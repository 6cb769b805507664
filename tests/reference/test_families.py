"""Each family of instructions lowers as its reference says. `make references` rewrites them."""

from pathlib import Path

import pytest

from ptxc.reference import files
from tests.driver.modules import ptxc

FAMILIES = Path(__file__).with_name("families")


@pytest.mark.parametrize("arch", ["gfx1100", "gfx942"])
def test_every_family_matches_its_reference_at_both_wave_sizes(arch):
    done = ptxc("check", FAMILIES, "--arch", arch, "-j1")
    assert done.stdout.decode() == f"{len([*FAMILIES.glob('*.ptx')])} passed, 0 failed\n"
    assert done.returncode == 0


def test_a_header_of_format_1_is_read(tmp_path):
    (tmp_path / "x.ll").write_text("; Written by ptxc 0.1.0 for gfx90a (reference format 1)\n")
    assert files.read(tmp_path / "x.ll")[1:] == ("0.1.0", "gfx90a")
