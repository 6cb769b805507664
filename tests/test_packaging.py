"""Installed outside the checkout, from a wheel or a git URL, ptxc compiles the example."""

import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.driver.modules import metadata

ROOT = Path(__file__).parents[1]


def run(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "ptxc"
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__", "suites")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Copy")):
        run(*git, *arguments)
    return folder


def install_and_compile(requirement, folder):
    """Into a new environment, which borrows this one's libraries but not its ptxc."""
    venv.create(folder / "env")
    python = folder / "env/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    (packages,) = (folder / "env/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    found = run(python, "-c", "import ptxc; print(ptxc.__file__)", cwd=folder)
    assert found.startswith(str(packages))
    shutil.copy(ROOT / "examples/vector_add.ptx", folder)
    run(folder / "env/bin/ptxc", "compile", "vector_add.ptx", "--no-cache", cwd=folder)
    assert metadata((folder / "vector_add.hsaco").read_bytes()).keys() == {"vector_add"}


def test_a_wheel_holds_every_file_under_one_name_and_compiles(repository, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    folders = ("ptxc", "grammar", "passes", "runtime_stub", "simulator")
    tracked = run("git", "-C", repository, "ls-files", *folders, ":!*/.*")
    files = [name for name in tracked.splitlines() if (repository / name).is_file()]
    assert packed == {f"ptxc/{name.removeprefix('ptxc/')}" for name in files}
    install_and_compile(wheel, tmp_path)


def test_a_git_url_installs_and_compiles(repository, tmp_path):
    install_and_compile(f"git+{repository.as_uri()}", tmp_path)
