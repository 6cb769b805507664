import os

import pytest

from ptxc.driver.machine_limits import default_jobs


@pytest.mark.parametrize(
    ("membership", "files", "jobs"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "max 100000"}, 4),
        ("0::/", {"memory.max": str(6 << 30)}, 6),
        ("0::/", {"memory.max": str(1 << 28)}, 1),
        ("3:cpu:/docker/x", {"cpu/cpu.cfs_quota_us": "500", "cpu/cpu.cfs_period_us": "100"}, 5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
        ("4:memory:/", {"memory/memory.limit_in_bytes": str(2 << 30)}, 2),
    ],
)
def test_the_default_respects_control_groups(tmp_path, monkeypatch, membership, files, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "sysconf", lambda _: 1 << 20)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert default_jobs(tmp_path) == jobs
