"""The PTX that the stub's libraries carry."""

import subprocess

import pytest

from ptxc.runtime import kernels
from ptxc.runtime.exports import LIBRARIES
from tests.tools import nvidia

MODULES = {
    f"{each.api}/{stem}": text for each in LIBRARIES for stem, text in kernels.modules(each).items()
}


def test_a_block_is_written_for_each_row():
    text = "a\n.for T N in f32 4, f64 8\n<T>\n  .for I in x, y\n<I><N> %r<2>\n  .end\n.end\nb\n"
    assert kernels.expand(text) == "a\nf32\nx4 %r<2>\ny4 %r<2>\nf64\nx8 %r<2>\ny8 %r<2>\nb\n"


@pytest.mark.parametrize("name", MODULES)
def test_nvidias_assembler_takes_it(name, tmp_path):
    (tmp_path / "own.ptx").write_text(MODULES[name])
    ptxas = nvidia.toolkit() / "bin" / "ptxas"
    done = subprocess.run([ptxas, "-arch=compute_80", "own.ptx"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
