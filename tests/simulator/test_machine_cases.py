"""Code objects from Triton's AMD back end give NumPy's results, and stop doing so when changed."""

import ctypes as c
import re
import subprocess

import numpy as np

from ptxc.conformance.judge import verdict
from ptxc.conformance.worker import Outcome
from tests.conformance import cases
from tests.simulator.building import BIN


def machine_cases(target):
    return [case for case in cases.suite("machine") if case.arch == target]


def passes(gpu, case, code):
    given = [
        np.frombuffer(arg.data, np.uint8) if arg.is_buffer else c.create_string_buffer(arg.data)
        for arg in case.args
    ]
    shape = {"grid": case.grid, "block": case.block, "lds": case.shared_bytes}
    after = iter(gpu.run(code, *given, name=case.kernel, **shape))
    buffers = tuple(next(after).tobytes() if arg.is_buffer else arg.data for arg in case.args)
    return not verdict(case, Outcome(buffers))


def test_all_six_pass(gpu, target):
    assert [passes(gpu, case, case.code) for case in machine_cases(target)] == [True] * 6


def test_a_case_fails_with_one_instruction_changed(gpu, target):
    (case,) = (case for case in machine_cases(target) if "softmax" in case.name)
    command = [BIN / "llvm-objdump", "-d", "-"]
    listing = subprocess.run(command, input=case.code, capture_output=True, check=True).stdout
    word = int(re.search(rb"v_exp_f32_e32.*: (\w{8})\n", listing)[1], 16)
    # In every family, v_log_f32's opcode is a little above v_exp_f32's.
    changed = word + ((1 if target.startswith("gfx9") else 2) << 9)
    code = case.code.replace(word.to_bytes(4, "little"), changed.to_bytes(4, "little"), 1)
    assert passes(gpu, case, case.code)
    assert not passes(gpu, case, code)
