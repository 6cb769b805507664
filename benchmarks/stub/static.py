"""What redirecting a static runtime costs, and what a process without CUDA pays."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ptxc.runtime.settings import settings
from tests.tools import nvidia

HERE = Path(__file__).parent
COPY_LIMIT, PROCESS_LIMIT = 2, 0.2  # milliseconds
CC = ("cc", "-O2", "-Wall", "-Wextra", "-Werror")


def copy_cost(work: Path, stub: Path) -> bool:
    """The first copy also loads the stub's libraries."""
    program, first, second = work / "open", work / "first.so", work / "second.so"
    runtime = (nvidia.toolkit() / "lib" / "libcudart_static.a", "-ldl", "-lrt", "-lpthread")
    subprocess.run([*CC, HERE / "open.c", "-ldl", "-o", program], check=True)
    library = ("-shared", "-fPIC", "-s", HERE / "copy.c", *runtime)
    subprocess.run([*CC, *library, "-o", first], check=True)
    shutil.copy(first, second)

    def times(environment: Mapping[str, str]) -> list[float]:
        printed = subprocess.check_output([program, first, second], env=environment)
        return [float(word) for word in printed.split()]

    redirecting = settings(stub, work / "store", {})
    rounds = [times({}) + times(redirecting) for _ in range(100)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    added = []
    for name, without, with_stub in zip(("first", "second"), medians[:2], medians[2:], strict=True):
        added.append(with_stub - without)
        print(
            f"{name + ' static copy':18}{with_stub:6.2f} ms, {added[-1]:.2f} more "
            f"(limit {COPY_LIMIT})"
        )
    return max(added) < COPY_LIMIT


def process_cost(work: Path, stub: Path) -> bool:
    """Beside a process with no audit module and none of the other settings."""
    program = str(work / "open")

    def milliseconds(environment: Mapping[str, str]) -> float:
        _, status, usage = os.wait4(os.posix_spawn(program, [program], environment), 0)
        if status:
            raise RuntimeError(f"{program} failed")
        return 1e3 * (usage.ru_utime + usage.ru_stime)

    audited = settings(stub, work / "store", {})
    rounds = [(milliseconds({}), milliseconds(audited)) for _ in range(1000)]
    without, with_stub = map(statistics.median, zip(*rounds, strict=True))
    added = with_stub - without
    print(f"no CUDA           {with_stub:6.2f} ms, {added:.2f} more (limit {PROCESS_LIMIT})")
    return added < PROCESS_LIMIT
