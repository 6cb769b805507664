import os
import subprocess
import sys

import pytest

from tests.runtime_stub import building


@pytest.fixture
def ptxc(tmp_path):
    """Runs the command with no setting of ptxc's and no compiler, on what `make` has built."""
    building.stub()
    hidden = ("PTXC_HIP", "PTXC_SIM", "ROCM_PATH")
    settings = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    settings |= {"XDG_CACHE_HOME": building.KEPT, "PTXC_STORE": tmp_path / "store"}
    settings |= {"PATH": "/nowhere", "OPENBLAS_NUM_THREADS": "1"}

    def run(*words, status=0, **changes):
        done = subprocess.run(
            [sys.executable, "-m", "ptxc", *map(str, words)],
            env=settings | changes,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
