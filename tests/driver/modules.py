"""Small PTX modules, and an independent reader of code objects, for the driver's tests."""

import io
import subprocess
import sys

import msgpack
from elftools.elf.elffile import ELFFile

from ptxc.driver.sources import outline_of
from ptxc.driver.units import UNIT_BYTES

HEADER = ".version 8.0\n.target sm_90a\n.address_size 64\n"
UNSUPPORTED = "tcgen05.wait::ld.sync.aligned;"


def kernel(name, body="", directives="", fills_a_unit=False):
    """A kernel that stores %r1 through its parameter, after `body`."""
    padding = " " * UNIT_BYTES if fills_a_unit else ""
    return f""".visible .entry {name}(.param .u64 out) {directives}
{{
    .reg .b32 %r<8>;
    .reg .b64 %rd<8>;{padding}
    ld.param.u64 %rd1, [out];
    mov.u32 %r1, %tid.x;
    {body}
    st.global.u32 [%rd1], %r1;
    ret;
}}
"""


def module(*parts):
    return HEADER + "\n".join(parts)


def outline(*parts, path="test.ptx"):
    return outline_of(module(*parts), path)


def metadata(code):
    """Each kernel's metadata, by name, as pyelftools and msgpack read it."""
    notes = ELFFile(io.BytesIO(code)).get_section_by_name(".note").iter_notes()
    kernels = [k for note in notes for k in msgpack.unpackb(note["n_descdata"])["amdhsa.kernels"]]
    assert len({each[".name"] for each in kernels}) == len(kernels)
    return {each[".name"]: each for each in kernels}


def exported(code):
    symbols = ELFFile(io.BytesIO(code)).get_section_by_name(".dynsym").iter_symbols()
    return {symbol.name: symbol for symbol in symbols if symbol.name}


def ptxc(*arguments, **settings):
    """Run the command as a user does. No run may end in a traceback."""
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300} | settings
    done = subprocess.run([sys.executable, "-m", "ptxc", *map(str, arguments)], **settings)
    done.stderr = (done.stderr or b"").decode(errors="replace")
    assert "Traceback" not in done.stderr, done.stderr
    return done
