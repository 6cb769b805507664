import json

import pytest
from click.testing import CliRunner

from ptxc.cli import main


@pytest.fixture
def ptxc(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PTXC_STORE", str(tmp_path / "store"))

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def precompile(ptxc, tmp_path):
    """Precompile for gfx1100 and return the report, with what was printed under "output"."""

    def run(*arguments, status=0):
        flags = ["--arch", "gfx1100", "-j1", "--report", "report.json"]
        result = ptxc("precompile", *arguments, *flags, status=status)
        return json.loads((tmp_path / "report.json").read_text()) | {"output": result.output}

    return run


@pytest.fixture
def inspect(ptxc):
    def run(*arguments, status=0):
        result = ptxc("inspect", *arguments, "--arch", "gfx1100", "-j1", "--json", status=status)
        return json.loads(result.stdout)

    return run


@pytest.fixture
def file(tmp_path):
    def write(name, data):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return name

    return write
