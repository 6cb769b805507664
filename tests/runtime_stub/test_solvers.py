"""What cuSOLVER and cuSPARSE do that no recording shows. Run by `make test-rocm`."""

import os
import re
import subprocess

import pytest

from ptxc.runtime.exports import LIBRARIES
from tests.runtime_stub.building import PROGRAMS, built, nvcc, stub
from tools.facts.sources import SOURCES

pytestmark = pytest.mark.skipif("ROCM_PATH" not in os.environ, reason="it needs ROCm's libraries")

BOTH = [each for each in LIBRARIES if each.api in ("cusparse", "cusolver")]
SOURCE_FILES = sorted(PROGRAMS.glob("solvers/*.cu"))
CARDS = pytest.mark.parametrize("arch", ["gfx1100", "gfx942"])


@pytest.fixture(scope="module")
def older_calls(tmp_path_factory):
    old = sorted((each for each in BOTH if each.major == 11), key=lambda each: each.api)[::-1]
    stub(*old)
    # cuSOLVER 11's folder also has a later cuSPARSE's header, so it comes second.
    folders = (SOURCES[each.api].versions[11][-1][0].include_folder() for each in old)
    flags = [f"-Xcompiler=-idirafter{folder}" for folder in folders]
    flags += [f"-l:{each.soname}" for each in old]
    made = tmp_path_factory.mktemp("solvers") / "older_calls"
    source = PROGRAMS / "solvers/older/older_calls.cu"
    subprocess.run(nvcc(source, f"-I{PROGRAMS}", *flags, "-o", made), check=True)
    return made


def passed_parts(done):
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r"(\w+ [SDCZ]: [1-9]\d* checks\n)+", done.stdout), done.stdout + done.stderr
    return set(re.findall(r"^\w+", done.stdout, re.MULTILINE))


@CARDS
@pytest.mark.parametrize("source", SOURCE_FILES, ids=lambda path: path.stem)
def test_the_parts_without_a_recording_agree_with_the_cpu(source, arch, machine):
    parts = re.findall(r"RUN_ASKED\((\w+)\)", source.read_text())
    done = machine.run(built(source.stem), *parts, PTXC_SIM_ARCH=arch)
    assert passed_parts(done) == set(parts)


@CARDS
def test_the_calls_of_version_11_agree_with_the_cpu(older_calls, arch, machine):
    assert "renamed" in passed_parts(machine.run(older_calls, PTXC_SIM_ARCH=arch))


def test_a_program_calls_each_forwarded_function(older_calls):
    programs = [older_calls, *(built(path.stem) for path in SOURCE_FILES)]
    symbols = subprocess.check_output(["nm", "-Du", *programs], text=True)
    rules = {name: rule for each in BOTH for name, rule in each.policy.rules.items()}
    forwarded = {name for name, rule in rules.items() if rule.keyword == "forward"}
    assert forwarded - set(re.findall(r"\w+", symbols)) == set()
