"""A capture made on NVIDIA's hardware checks ptxc's code."""

import json
import re

import numpy as np
import pytest

from tests.conformance.runner import is_simulated


def change(dump, *pairs):
    (path,) = dump.glob("modules/*.ptx")
    text = path.read_text()
    for pattern, replacement in pairs:
        text, count = re.subn(pattern, replacement, text, count=1)
        assert count
    path.write_text(text)


def shown(value):
    value = np.float32(value)
    return f"{value:.9g} ({value.view('u4'):#010x})"


@pytest.mark.parametrize("arch", ["gfx1100", "gfx942"])
def test_launches_from_an_h200_replay_bit_for_bit(ptxc, recorded, arch):
    done = ptxc("replay", recorded, PTXC_SIM_ARCH=arch)
    assert re.fullmatch(
        rf"4 launches on {arch if is_simulated() else '.*'}: 4 agreed\n", done.stdout
    )


def test_one_changed_instruction_is_found_with_its_buffer_and_element(ptxc, recorded):
    change(recorded, (r"mul\.rn\.f32", "add.rn.f32"))
    lines = ptxc("replay", recorded, status=1).stdout.splitlines()
    assert lines[0] == "launch 1 differs: scale(float const*, float*, float, int)"
    assert re.fullmatch(r"  argument 1, at 0x\w+400: 255 of 256 f32 elements differ", lines[2])
    assert "recorded (NVIDIA H200)" in lines[3]
    assert re.split(r"\s\s+", lines[4].strip()) == ["0", shown(0), shown(0.5), shown(2)]
    assert lines[-1].endswith("0 agreed, 1 did not, 3 not run (--keep-going runs them)")


def test_a_tolerance_passes_a_change_of_rounding(ptxc, recorded):
    change(recorded, (r"add\.rn\.f32", "add.rz.f32"))
    assert "f32 elements differ" in ptxc("replay", recorded, "--launch=1", status=1).stdout
    assert "1 agreed" in ptxc("replay", recorded, "--kernel=scale", "--tolerance=1e-6").stdout


def test_no_tolerance_hides_integers_and_every_kind_of_buffer_is_named(ptxc, recorded):
    change(
        recorded,
        (r"(\[launches\];\s+add\.s32\s+%r\d+, %r\d+), 1;", r"\1, 2;"),
        (r"(?s)(\.entry _Z7reverse.*?)add\.s32", r"\1sub.s32"),
        (r"cvt\.rn\.f16\.f32 (%rs\d+), %f\d+", r"cvt.rn.f16.f32 \1, 0fFF800000"),
    )
    out = ptxc("replay", recorded, "--keep-going", "--atol=1e9", status=1).stdout
    assert re.search(r"variable launches, .*\n.*\n +0 +100 \S+ +101 \S+ +102 ", out)
    assert re.search(r"the buffer behind the pointer at byte 0 of variable results, .*u32", out)
    assert re.search(r"argument 0 \(at byte 16\), .*: 64 of 64 f16 elements differ", out)
    assert out.endswith("1 agreed, 3 did not\n")


def test_replay_goes_on_past_a_refusal_and_a_fault(ptxc, recorded):
    change(
        recorded, (r"mul\.rn\.f32", "mull.rn.f32"), (r"(?s)(\.entry _Z7reverse.*?)ret;", r"\1trap;")
    )
    done = ptxc("replay", recorded, "--keep-going", status=1)
    assert "launch 1 does not compile: scale" in done.stdout
    assert re.search(r"\.ptx:\d+:\d+: error: .*mull", done.stderr)
    assert "launch 2 fails: reverse" in done.stdout
    assert done.stdout.endswith("2 agreed, 2 did not\n")


@pytest.mark.skipif(not is_simulated(), reason="it hangs the card")
def test_a_launch_that_never_ends_is_stopped(ptxc, recorded):
    forever = r"\1again: red.global.add.u32 [launches], 1; bra again;"
    change(recorded, (r"(?s)(\.entry _Z5scale.*?)ret;", forever))
    assert "still running after 1 s" in ptxc("replay", recorded, "--timeout=1", status=1).stdout


def test_arguments_that_do_not_fit_are_not_launched(ptxc, recorded):
    path = recorded / "launches/000001.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"arguments": record["arguments"][:-1]}))
    assert "do not fit the recorded arguments" in ptxc("replay", recorded, status=1).stdout


def test_without_hip_the_message_says_what_is_needed(ptxc, recorded, tmp_path):
    done = ptxc("replay", recorded, status=1, PTXC_HIP_LIBRARY=str(tmp_path / "absent.so"))
    assert re.search(r"cannot start HIP: .*absent\.so.*\n  help: ", done.stderr)
