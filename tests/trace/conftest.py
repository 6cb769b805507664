import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.runner import library
from tests.runtime_stub.building import KEPT, stub
from tests.trace.building import tracer

H200 = Path(__file__).with_name("h200")


@pytest.fixture(scope="session")
def ptxc(tmp_path_factory):
    """Runs the command on the simulator, with a stub and a tracer that are built already."""
    stub(), tracer()
    settings = {
        "XDG_CACHE_HOME": str(KEPT),
        "PTXC_HIP_LIBRARY": library(),
        "PTXC_STORE": str(tmp_path_factory.mktemp("store")),
        "OPENBLAS_NUM_THREADS": "1",
    }

    def run(*words, status=0, **changes):
        done = subprocess.run(
            [sys.executable, "-m", "ptxc", *map(str, words)],
            env=os.environ | settings | changes,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def recorded(tmp_path):
    """A copy of what programs/pipeline.cu gave on an H200 with driver 580.178.04."""
    return Path(shutil.copytree(H200, tmp_path / "dump é"))
