"""What the stub adds to a call of cuBLAS, and to a repeated one of cuBLASLt."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from ptxc.runtime.settings import settings
from tests.tools import nvidia

HERE = Path(__file__).parent
LIMIT = 100  # nanoseconds
STRICT = ("-O2", "-Wall", "-Wextra", "-Werror")


def empty_libraries(work: Path) -> dict[str, str]:
    """The settings for a hipBLAS and a hipBLASLt that do nothing, and have kernels for gfx1100."""
    library, kernels = work / "libhipblas.so", work / "hipblaslt" / "library"
    command = ["cc", *STRICT, "-shared", "-fPIC", HERE / "empty_blas.c", "-o", library]
    subprocess.run(list(map(str, command)), check=True)
    kernels.mkdir(parents=True)
    (kernels / "TensileLibrary_lazy_gfx1100.dat").touch()
    return dict.fromkeys(("PTXC_HIPBLAS_LIBRARY", "PTXC_HIPBLASLT_LIBRARY"), str(library))


def call_costs(work: Path, stub: Path) -> bool:
    """`work` has the HIP that does nothing."""
    headers = [f"-isystem{nvidia.toolkit()}/include", f"-idirafter{nvidia.library_headers()}"]
    links = [f"-L{stub}/lib", "-lcublas", "-lcublasLt", "-ldl", "-o", str(work / "blas")]
    subprocess.run(["c++", *STRICT, *headers, str(HERE / "blas.cpp"), *links], check=True)
    environment = os.environ | empty_libraries(work)
    environment["PTXC_HIP_LIBRARY"] = str(work / "libamdhip64.so")
    environment |= settings(stub, work / "store", environment, jit=False)
    printed = subprocess.check_output(work / "blas", env=environment)
    direct, *calls, repeated, searches = map(float, printed.split())
    print(f"a direct call     {direct:6.1f} ns")
    for name, cost in zip(("cublasSaxpy", "cublasStrsm", "cublasSgemm"), calls, strict=True):
        print(f"{name:17} {cost:6.1f} ns, {cost - direct:.1f} more (limit {LIMIT})")
    print(f"cublasLtMatmul    {repeated:6.1f} ns; searches for a kernel: {searches:.0f} (limit 1)")
    return max(calls) - direct < LIMIT and searches == 1
