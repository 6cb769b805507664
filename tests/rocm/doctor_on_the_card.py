"""Every case that ships with ptxc passes through the stub on ROCm 7. Run by `make test-rocm`."""

import re
import subprocess
import sys


def test_all_of_doctors_cases_pass(tmp_path):
    command = [sys.executable, "-m", "ptxc", "doctor", "--card"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = (tmp_path / "ptxc-report.txt").read_text()
    assert re.search(r"^HIP +7\.", report, re.MULTILINE)
    assert re.search(r"^cases +(\d{3}) of \1 pass$", report, re.MULTILINE)
