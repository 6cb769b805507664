"""A dump and a reference of the first release still open. Its code runs in test_upgrades.py."""

import shutil

from click.testing import CliRunner

import ptxc
from ptxc.cli import main
from ptxc.reference import comparison, files
from tests.conformance.runner import library
from tests.released.files import FIRST, TALLY


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_its_stores_verify():
    for kind in ("whole", "apart"):
        assert run("store", "verify", "--store", FIRST / kind).stdout.endswith("all sound\n")


def test_its_dump_replays(monkeypatch):
    monkeypatch.setenv("PTXC_HIP_LIBRARY", library())
    result = run("replay", FIRST / "dump")
    assert (result.exit_code, result.stdout.endswith(": 2 agreed\n")) == (0, True), result.output


def test_its_reference_is_read_whole():
    reference = files.read(FIRST / "tally.ll")
    assert (reference.version, reference.target) == ("0.1.0", "gfx1100")
    changed = reference.text.replace("i32 2 ", "i32 3 ")
    assert list(comparison.compare(reference.text, changed)) == ["@bump"]


def test_a_difference_from_its_reference_is_put_down_to_the_version(tmp_path):
    shutil.copy(FIRST / "tally.ll", tmp_path)
    (tmp_path / "tally.ptx").write_text(TALLY.read_text().replace("[tally], 2", "[tally], 3"))
    result = run("check", tmp_path, "-j1")
    assert result.exit_code == 1
    assert f"written by ptxc 0.1.0, and this is ptxc {ptxc.__version__}" in result.stdout
