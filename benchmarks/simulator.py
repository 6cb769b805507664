"""The simulator's speed: wave instructions for each second of CPU time, on one core."""

import ctypes as c
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.conformance import cases
from tests.simulator.gpu import TARGETS, Gpu

SECONDS = 0.2


def millions_a_second(gpu: Gpu, case: cases.Case, statistics: Path) -> float:
    function = gpu.function(case.code, case.kernel)
    args = [
        gpu.upload(np.frombuffer(arg.data, np.uint8))
        if arg.is_buffer
        else c.create_string_buffer(arg.data)
        for arg in case.args
    ]

    def launch() -> None:
        gpu.launch(function, *args, grid=case.grid, block=case.block, lds=case.shared_bytes)

    # The first launch decodes the kernel and counts its instructions.
    os.environ["PTXC_SIM_STATS"] = str(statistics)
    launch()
    del os.environ["PTXC_SIM_STATS"]
    instructions: int = json.loads(statistics.read_text().splitlines()[-1])["instructions"]
    start, launches = time.process_time(), 0
    while (spent := time.process_time() - start) < SECONDS:
        launch()
        launches += 1
    gpu.hipDeviceSynchronize()
    return launches * instructions / spent / 1e6


def main() -> None:
    machine = [case for case in cases.suite("machine") if case.arch]
    print(f"{'million a second':18}", *(f"{target:>8}" for target in TARGETS))
    with tempfile.TemporaryDirectory() as folder:
        gpu = Gpu(folder)
        rows: dict[str, list[float]] = {}
        for target in TARGETS:
            gpu.select(target)
            for case in (case for case in machine if case.arch == target):
                speed = millions_a_second(gpu, case, Path(folder, "statistics"))
                rows.setdefault(case.name.removesuffix(f" {target}"), []).append(speed)
    rows["geometric mean"] = np.exp(np.log(list(rows.values())).mean(0)).tolist()
    for name, speeds in rows.items():
        print(f"{name:18}", *(f"{speed:8.1f}" for speed in speeds))


if __name__ == "__main__":
    main()
