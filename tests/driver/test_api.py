import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ptxc
from tests.driver.modules import UNSUPPORTED, kernel, metadata, module

SOURCE = module(kernel("a"))
EXAMPLES = Path(__file__).parents[2] / "examples"


def test_text_bytes_and_a_path_give_the_same_code(tmp_path):
    (tmp_path / "a.ptx").write_text(SOURCE)
    code = ptxc.compile(SOURCE, arch="GFX942")
    assert (code.arch, code.kernels["a"].parameters) == ("gfx942", ((0, 8),))
    assert metadata(code).keys() == {"a"}
    assert code == ptxc.compile(SOURCE.encode("utf-16"), "gfx942")
    assert code == ptxc.compile(tmp_path / "a.ptx", "gfx942")
    assert pickle.loads(pickle.dumps(code)).kernels == code.kernels


def test_a_refused_kernel_raises_unless_asked_to_keep_going():
    source = module(kernel("a"), kernel("_Z3badPi", UNSUPPORTED))
    with pytest.raises(ptxc.PtxError, match=r"(?s)<source>:21:5: .*tcgen05.*bad\(int\*\)"):
        ptxc.compile(source, "gfx1100")
    code = ptxc.compile(source, "gfx1100", keep_going=True)
    assert (metadata(code).keys(), code.refused.keys()) == ({"a"}, {"_Z3badPi"})


@pytest.mark.parametrize("arguments", [{"arch": "gfx1"}, {"opt_level": 4}, {"jobs": 0}])
def test_a_wrong_argument_is_a_value_error(arguments):
    with pytest.raises(ValueError, match=r"unknown target|must be"):
        ptxc.compile(SOURCE, **arguments)


def test_threads_compile_at_once():
    names = [f"k{index}" for index in range(8)]
    with ThreadPoolExecutor(4) as threads:
        codes = threads.map(lambda name: ptxc.compile(module(kernel(name)), cache=False), names)
    assert [[*metadata(code)] for code in codes] == [[name] for name in names]


def test_a_script_needs_no_main_guard():
    script = EXAMPLES / "compile_from_python.py"
    lines = subprocess.check_output([sys.executable, script], text=True).splitlines()
    assert [line.split()[:2] for line in lines] == [
        ["gfx1100:", "vector_add"],
        ["gfx942:", "vector_add"],
    ]


def test_a_notebook_cell_and_a_forked_child_can_compile(tmp_path):
    """A cell has no file, runs in an event loop and has odd streams; its folder has any files."""
    (tmp_path / "lark.py").write_text("raise SystemExit('a stray file was imported')")
    cell = f"""
import asyncio, io, os, sys, ptxc
sys.stdout = sys.stderr = io.StringIO()
async def cell():
    return ptxc.compile({SOURCE!r}, cache=False)
code = asyncio.run(cell())
if os.fork() == 0:
    os._exit(ptxc.compile({SOURCE!r}, cache=False) != code)
os.write(1, bytes([os.wait()[1] >> 8]) + code[:4])
"""
    environment = os.environ | {"PYTHONWARNINGS": "ignore"}
    done = subprocess.run(
        [sys.executable], input=cell.encode(), capture_output=True, cwd=tmp_path, env=environment
    )
    assert done.stdout == b"\0\x7fELF"


def test_the_manuals_example_prints_what_it_says_and_every_public_name_is_there(
    monkeypatch, capsys
):
    manual = (EXAMPLES.parent / "docs/python-api.md").read_text()
    example = manual.partition("```python\n")[2].partition("```")[0]
    monkeypatch.chdir(EXAMPLES.parent)
    exec(example, {})
    assert capsys.readouterr().out == example.rpartition("# ")[2]
    assert all(f"`ptxc.{name}`" in manual and getattr(ptxc, name) for name in ptxc.__all__)
