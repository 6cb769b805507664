"""Build the traced programs, once for each version of their sources, under build/."""

import fcntl
import hashlib
import os
import subprocess
from pathlib import Path
from unittest import mock

from ptxc.trace.tracer import tracer_path
from tests.runtime_stub.building import KEPT, cc, nvcc

PROGRAMS = Path(__file__).with_name("programs")


def tracer():
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(KEPT)):
        return tracer_path(lambda text: None)


def built(name):
    """`pipeline`, `pipeline.static` with the runtime linked in, or `driver`."""
    source = next(PROGRAMS.glob(f"{name.removesuffix('.static')}.c*"))
    made = KEPT / "traced" / hashlib.sha256(source.read_bytes()).hexdigest()[:16] / name
    made.parent.mkdir(parents=True, exist_ok=True)
    with open(made.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not made.exists():
            if source.suffix == ".cu":
                command = nvcc(source, cudart="static" if name.endswith("static") else "shared")
            else:  # -fno-plt binds functions as data, which an audit module would not see
                command = cc(source, "-fno-plt", "-lcuda", "-ldl")
            subprocess.run([*command, "-o", made], check=True)
    return made
