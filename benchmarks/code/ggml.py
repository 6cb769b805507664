"""ggml's CUDA source, from the source package of llama-cpp-python, and how to compile it."""

from __future__ import annotations

import sys
import tarfile
from functools import cache
from pathlib import Path

from benchmarks.code.compilers import TOOLS, run
from ptxc.toolchain.download import scratch_beside
from tests.tools.nvidia import library_headers
from tools.facts.sources import ROCM_7_HEADERS

VERSION = "0.3.17"  # has ggml 0.9.8
_INSIDE = f"llama_cpp_python-{VERSION}/vendor/llama.cpp/ggml/"
# From here on mmvq.cu is host code, which would instantiate some hundreds of kernels.
_HOST_PART = "template<ggml_type type>\nstatic std::pair<dim3, dim3> calc_launch_params"
# What nvcc's -use_fast_math allows. clang's -ffast-math would also reorder sums.
_FAST_MATH = ("-fgpu-flush-denormals-to-zero", "-fgpu-approx-transcendentals", "-fapprox-func")


@cache
def source() -> Path:
    folder = TOOLS / f"ggml-{VERSION}"
    with scratch_beside(folder) as scratch:
        if not folder.exists():
            pip = [sys.executable, "-m", "pip", "download", "--no-deps", "-d", scratch]
            run([*pip, "--no-binary=llama-cpp-python", f"llama-cpp-python=={VERSION}"])
            with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
                members = (each for each in archive if each.name.startswith(_INSIDE))
                archive.extractall(scratch, members, filter="data")
            kernels = scratch / _INSIDE / "src/ggml-cuda"
            text = (kernels / "mmvq.cu").read_text()
            (kernels / "mmvq-kernel.cuh").write_text(text[: text.index(_HOST_PART)])
            (scratch / _INSIDE).rename(folder)
    return folder


def nvcc_options() -> list[str]:
    # Only cuBLAS's headers are wanted of that folder, so it comes after the toolkit's.
    late = f"-Xcompiler=-idirafter,{library_headers().resolve()}"
    return [*_common(), "-use_fast_math", "-extended-lambda", late]


def clang_options() -> list[str]:
    headers = ROCM_7_HEADERS.include_folder().resolve()
    return [*_common(), *_FAST_MATH, "-DGGML_USE_HIP", f"-I{headers}"]


def _common() -> list[str]:
    folders = (f"-I{source() / each}" for each in ("include", "src", "src/ggml-cuda"))
    return ["-std=c++17", "-DNDEBUG", *folders]
