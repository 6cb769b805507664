"""What the stub adds to a launch, to a library's call and to start-up. It exits 1 on a miss."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmarks.stub import blas, static
from ptxc.runtime.api.header import Header
from ptxc.runtime.api.interface import Interface
from ptxc.runtime.build import stub_folder
from ptxc.runtime.exports import DRIVER, LIBRARIES, SOURCES, exported
from ptxc.runtime.settings import settings
from tests.tools import nvidia

HERE = Path(__file__).parent
LAUNCH_LIMIT, START_LIMIT = 200, 20  # nanoseconds, milliseconds
SHARED = ("cc", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC")


def launch_costs(work: Path, stub: Path) -> bool:
    hip, program = work / "libamdhip64.so", work / "launch"
    source = HERE / "empty_hip.c"
    (work / "api.h").write_text(Header(Interface(DRIVER)).text("hipDeviceProp_tR0600"))
    subprocess.run([*SHARED, f"-I{SOURCES}", f"-I{work}", source, "-o", hip], check=True)
    nvcc = [str(nvidia.toolkit() / "bin" / "nvcc"), "-O2", f"-L{stub}/lib"]
    nvcc.append(f"-L{nvidia.toolkit()}/lib")
    nvcc += [str(HERE / "launch.cu"), "-lcuda"]
    subprocess.run([*nvcc, "-cudart=shared", "-o", program], check=True)
    subprocess.run([*nvcc, "-o", work / "static"], check=True)
    ptxc = [sys.executable, "-m", "ptxc", "precompile", "--arch", "gfx1100", "--store"]
    ptxc += map(str, (work / "store", program, work / "static"))
    subprocess.run(ptxc, check=True, stdout=subprocess.DEVNULL)
    environment = os.environ | {"PTXC_HIP_LIBRARY": str(hip)}
    environment |= settings(stub, work / "store", environment, jit=False)
    direct, *others = map(float, subprocess.check_output(program, env=environment).split())
    others.append(float(subprocess.check_output(work / "static", env=environment).split()[-1]))
    print(f"a direct launch   {direct:6.1f} ns")
    for name, cost in zip(("cuLaunchKernel", "<<<>>>", "<<<>>>, static"), others, strict=True):
        print(f"{name:17} {cost:6.1f} ns, {cost - direct:.1f} more (limit {LAUNCH_LIMIT})")
    return max(others) - direct < LAUNCH_LIMIT


def _milliseconds(program: Path, environment: Mapping[str, str]) -> float:
    """The CPU time of a program that loads, prints its usage and exits."""
    with subprocess.Popen(program, env=environment, stdout=subprocess.PIPE) as process:
        usage = os.wait4(process.pid, 0)[2]
        if b"usage" not in process.communicate()[0]:
            sys.exit(f"{program} did not start")
    return 1e3 * (usage.ru_utime + usage.ru_stime)


def start_cost(work: Path, stub: Path, package: Path) -> bool:
    """Beside libraries with the same exports, which all do nothing."""
    for library in LIBRARIES:
        if library.soname not in ("libcuda.so.1", "libcudart.so.12", "libcublas.so.12"):
            continue
        names = exported(library.stem)
        (work / "empty.c").write_text("".join(f"long {n}(void) {{ return 0; }}\n" for n in names))
        linker = f"-Wl,-soname,{library.soname},--default-symver"
        subprocess.run([*SHARED, work / "empty.c", linker, "-o", work / library.soname], check=True)
    needed = str(nvidia.TOOLS / "llama-libs" / "lib")
    empty = {"LD_LIBRARY_PATH": f"{work}:{needed}"}
    real = settings(stub, work / "store", {"LD_LIBRARY_PATH": needed})
    program = package / "bin" / "llama-simple"
    pairs = [(_milliseconds(program, empty), _milliseconds(program, real)) for _ in range(30)]
    without, with_stub = map(min, zip(*pairs, strict=True))
    added = with_stub - without
    print(f"llama.cpp's start {without:6.1f} ms with empty libraries")
    print(f"with the stub     {with_stub:6.1f} ms, {added:.1f} more (limit {START_LIMIT})")
    return added < START_LIMIT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="the folder of llama.cpp's bin and lib")
    package = parser.parse_args().package
    stub = stub_folder()
    with tempfile.TemporaryDirectory() as work:
        results = [launch_costs(Path(work), stub), start_cost(Path(work), stub, package)]
        results.append(blas.call_costs(Path(work), stub))
        results += [static.copy_cost(Path(work), stub), static.process_cost(Path(work), stub)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
