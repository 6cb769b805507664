"""Running programs on the stub, AMD's HIP and the simulated card."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ptxc.runtime.settings import settings
from tests.runtime_stub import building
from tests.simulator import real_hip


@pytest.fixture(scope="session", autouse=True)
def stub(session_environment):
    """The session's cache folder shares the stub that is kept between runs."""
    folder = building.stub()
    cache = Path(os.environ["XDG_CACHE_HOME"], "ptxc")
    cache.mkdir(exist_ok=True)
    for name in ("stub", "zig"):
        (building.KEPT / "ptxc" / name).mkdir(exist_ok=True)
        if not (cache / name).exists():
            (cache / name).symlink_to(building.KEPT / "ptxc" / name)
    return folder


class Machine:
    """A store, a GPU and an environment."""

    def __init__(self, stub, store):
        self.stub = stub
        self.store = store
        hidden = ("CUDA_VISIBLE_DEVICES", "PTXC_CC", "PTXC_NO_JIT", "PTXC_SIM_ARCH")
        self.environment = {
            **{name: value for name, value in os.environ.items() if name not in hidden},
            **real_hip.settings(),
            "PTXC_STORE": str(store),
        }

    def plain(self, *words, input=None, cwd=None, **variables):
        """Without the stub. A variable that is None is removed."""
        merged = self.environment | variables
        environment = {name: str(value) for name, value in merged.items() if value is not None}
        options = {"capture_output": True, "text": True, "timeout": 600}
        return subprocess.run(
            list(map(str, words)), env=environment, input=input, cwd=cwd, **options
        )

    def ptxc(self, *words, **options):
        return self.plain(sys.executable, "-m", "ptxc", *words, **options)

    def precompile(self, *words, arch="gfx1100"):
        done = self.ptxc("precompile", "-j1", "--arch", arch, *words)
        assert done.returncode == 0, done.stderr

    def run(self, *words, jit=True, cc=None, **options):
        """As `ptxc run` does, without the cost of starting it."""
        changes = settings(self.stub, self.store, self.environment, jit, cc)
        return self.plain(*words, **changes | options)

    def script(self, text, **options):
        """Python, with the names of tests/runtime_stub/calling.py."""
        prelude = Path(__file__).with_name("calling.py").read_text()
        done = self.run(sys.executable, "-S", "-c", f"{prelude}\nif True:{text}", **options)
        assert done.returncode == 0, done.stderr
        return done


@pytest.fixture
def machine(stub, tmp_path):
    return Machine(stub, tmp_path / "store")


@pytest.fixture(scope="session")
def nvidia_output():
    """What each program printed on NVIDIA's hardware. building.py tells how to record it again."""
    text = Path(__file__).with_name("nvidia.txt").read_text()
    # These lines are not the program's: cuBLAS logs a bad argument on standard output.
    _, *parts = re.sub(r" \*\* On entry to .*\n", "", text).split("\n== ")
    return {
        name: output.rstrip("\n") + "\n" for name, _, output in (p.partition("\n") for p in parts)
    }
