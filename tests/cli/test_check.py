import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import ptxc
from ptxc.cli import main
from ptxc.driver import pool
from tests.driver.modules import UNSUPPORTED, kernel, module

SOURCE = module(
    kernel("_Z5scalePi", "xor.b32 %r2, %r1, 77; add.u32 %r1, %r1, %r2;"), kernel("same")
)
WORKFLOW = Path(__file__).parents[2] / "examples/ptxc-check.yml"


def check(*arguments):
    return CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = Path("kernels/x.ptx")
    path.parent.mkdir()
    path.write_text(SOURCE)
    return path


@pytest.fixture
def reference(source):
    assert check("kernels", "--update").stdout == "1 updated, 0 failed\n"
    return source.with_suffix(".ll")


def test_a_missing_reference_fails(source):
    result = check(str(source))
    assert result.exit_code == 1
    assert "kernels/x.ll is missing" in result.stdout


def test_a_changed_lowering_fails_and_names_function_and_ptx_line(reference, monkeypatch):
    change = """
import dataclasses
from ptxc.driver import stages
def emit_module(*arguments, emit=stages.emit_module, **options):
    emitted = emit(*arguments, **options)
    return dataclasses.replace(emitted, text=emitted.text.replace("= xor ", "= or "))
stages.emit_module = emit_module
main()"""
    monkeypatch.setattr(pool, "_START", pool._START.removesuffix("main()") + change)
    result = check("kernels", "--junit", "out/results.xml")
    assert result.exit_code == 1
    heading, function, origin, removed, added, summary = result.stdout.splitlines()
    assert heading == "kernels/x.ptx: differs from kernels/x.ll"
    assert function == "  in scale(int*):"
    assert origin.startswith("    kernels/x.ptx:10: xor.b32 %r2, %r1, 77;")
    assert re.fullmatch(r"    - \S+ = xor i32 \S+, 77", removed)
    assert re.fullmatch(r"    \+ \S+ = or i32 \S+, 77", added)
    assert summary == "0 passed, 1 failed"
    failure = ElementTree.parse("out/results.xml").find("testsuite/testcase/failure")
    assert added in failure.text


def test_renamed_values_and_moved_lines_pass(source, reference):
    source.write_text("// moved down\n" + SOURCE.replace("%rd", "%address"))
    renamed = re.sub(r"%(?=[\w.]+)", "%renamed.", reference.read_text())
    renamed = re.sub(r"(?m)^(?=[\w.]+:)", "renamed.", renamed)
    reference.write_bytes(renamed.replace("\n", "\r\n").encode("utf-16"))
    result = check("kernels")
    assert (result.exit_code, result.stdout) == (0, "1 passed, 0 failed\n")


def test_a_difference_says_when_the_version_has_changed(source, reference):
    reference.write_text(reference.read_text().replace(f"ptxc {ptxc.__version__}", "ptxc 0.0.1"))
    assert check("kernels").exit_code == 0
    source.write_text(SOURCE.replace("77", "78"))
    assert f"by ptxc 0.0.1, and this is ptxc {ptxc.__version__}" in check("kernels").stdout


def test_a_reference_of_a_later_format_is_neither_read_nor_replaced(reference):
    later = reference.read_text().replace("reference format 1", "reference format 2")
    reference.write_text(later)
    for arguments in ((), ("--update",)):
        assert "has format 2" in check("kernels", *arguments).stdout
    assert reference.read_text() == later


def test_the_example_workflow_passes_with_a_reference_for_each_target(reference):
    general = reference.read_text()
    assert check("kernels", "--update", "--arch", "gfx942").exit_code == 0
    assert reference.read_text() == general
    assert "for gfx942" in reference.with_suffix(".gfx942.ll").read_text()
    command = re.search(r"run: ptxc check (.*)", WORKFLOW.read_text())[1]
    for arch in ("gfx1100", "gfx942"):
        assert check(*shlex.split(command.replace("$ARCH", arch))).exit_code == 0
    suite = ElementTree.parse("ptxc-check.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "0")


def test_a_file_that_does_not_compile_fails_and_keeps_its_reference(source, reference):
    before = reference.read_text()
    source.write_text(module(kernel("a", UNSUPPORTED)))
    result = check("kernels", "--update")
    assert (result.exit_code, reference.read_text()) == (1, before)
    assert "tcgen05" in result.stdout


def test_a_folder_without_ptx_is_not_a_pass(tmp_path):
    assert check(str(tmp_path)).exit_code == 1
