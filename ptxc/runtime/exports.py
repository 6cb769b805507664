"""The libraries that the stub stands in for, and the symbols of each. Nothing here builds it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ptxc.runtime.api.policy import Policy
from ptxc.runtime.api.policy import load as load_policy

SOURCES = Path(__file__).resolve().parents[1] / "runtime_stub"


@dataclass(frozen=True)
class Backend:
    """One of ROCm's libraries."""

    api: str  # its file in runtime_stub/facts/
    title: str
    sonames: tuple[str, ...]  # in ROCm 7, and in ROCm 6 if that has another
    unsupported: str  # its status for that

    @property
    def variable(self) -> str:
        return f"{self.api}_backend"

    @property
    def setting(self) -> str:
        """The environment variable that names its file."""
        return f"PTXC_{self.api.upper()}_LIBRARY"

    @property
    def package(self) -> str:
        """Its name in AMD's repositories, and in Debian's and Ubuntu's own."""
        amds = {"hip": "hip-runtime-amd", "miopen": "miopen-hip"}.get(self.api, self.api)
        return f"{amds} (AMD's) or {self.sonames[0].partition('.')[0].lower()}-dev (Debian's)"


HIP = Backend("hip", "HIP", ("libamdhip64.so.7", "libamdhip64.so.6"), "hipErrorNotSupported")
HIPBLAS = Backend(
    "hipblas", "hipBLAS", ("libhipblas.so.3", "libhipblas.so.2"), "HIPBLAS_STATUS_NOT_SUPPORTED"
)
HIPBLASLT = Backend("hipblaslt", "hipBLASLt", ("libhipblaslt.so.1",), HIPBLAS.unsupported)
HIPFFT = Backend("hipfft", "hipFFT", ("libhipfft.so.0",), "HIPFFT_NOT_SUPPORTED")
HIPRAND = Backend("hiprand", "hipRAND", ("libhiprand.so.1",), "HIPRAND_STATUS_NOT_IMPLEMENTED")
HIPSPARSE = Backend(
    "hipsparse",
    "hipSPARSE",
    ("libhipsparse.so.4", "libhipsparse.so.1"),
    "HIPSPARSE_STATUS_NOT_SUPPORTED",
)
HIPSOLVER = Backend(
    "hipsolver",
    "hipSOLVER",
    ("libhipsolver.so.1", "libhipsolver.so.0"),
    "HIPSOLVER_STATUS_NOT_SUPPORTED",
)
ROCSOLVER = Backend(
    "rocsolver", "rocSOLVER", ("librocsolver.so.0",), "rocblas_status_not_implemented"
)
MIOPEN = Backend("miopen", "MIOpen", ("libMIOpen.so.1",), "miopenStatusNotImplemented")
RCCL = Backend("rccl", "RCCL", ("librccl.so.1",), "rcclInvalidUsage")


@dataclass(frozen=True)
class Library:
    stem: str
    version: str
    api: str  # its file in runtime_stub/facts/, and its folder in runtime_stub/policy/
    backends: tuple[Backend, ...] = ()
    own_folders: tuple[str, ...] = ()  # where its C is not in the folder that has its API's name
    versioned: bool = True  # its symbols have the soname as their version, as NVIDIA's do
    parts: tuple[str, ...] = ()  # NVIDIA's is several files; here each is the whole library

    @property
    def soname(self) -> str:
        return f"{self.stem}.so.{self.version}"

    @property
    def stems(self) -> tuple[str, ...]:
        return self.stem, *(f"{self.stem}_{part}" for part in self.parts)

    @property
    def sonames(self) -> tuple[str, ...]:
        return tuple(f"{stem}.so.{self.version}" for stem in self.stems)

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def folders(self) -> tuple[str, ...]:
        return self.own_folders or (self.api,)

    @property
    def policy(self) -> Policy:
        return load_policy(self.api, self.major)


def _versions(api: str, versions: str, *backends: Backend, shared: str = "") -> list[Library]:
    folders = (api, *shared.split())
    return [Library(f"lib{api}", each, api, backends, folders) for each in versions.split()]


DRIVER = Library("libcuda", "1", "cuda", (HIP,), ("driver", "store", "makers", "common"), False)

_CUDNN_PARTS = {
    "9": "graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled",
    "8": "ops_infer ops_train cnn_infer cnn_train adv_infer adv_train",
}

# The newest version of each comes first: it answers to the name without a version.
LIBRARIES = (
    DRIVER,
    *_versions("cudart", "13 12 11.0"),
    *_versions("cublas", "13 12 11", HIPBLAS, shared="algebra"),
    Library("libnvidia-ml", "1", "nvml", versioned=False),
    *_versions("cublasLt", "13 12 11", HIPBLASLT, HIPBLAS, shared="algebra"),
    *_versions("cufft", "12 11 10", HIPFFT),
    *_versions("cusparse", "12 11", HIPSPARSE),
    *_versions("cusolver", "12 11", HIPSOLVER, ROCSOLVER, HIPSPARSE),
    *_versions("curand", "10", HIPRAND),
    *(
        Library("libcudnn", version, "cudnn", (MIOPEN, HIPBLAS), parts=tuple(parts.split()))
        for version, parts in _CUDNN_PARTS.items()
    ),
    Library("libnccl", "2", "nccl", (RCCL,), versioned=False),
)
BACKENDS = tuple(dict.fromkeys(each for library in LIBRARIES for each in library.backends))


def newest(stem: str) -> Library:
    return next(library for library in LIBRARIES if library.stem == stem)


def exported(stem: str) -> list[str]:
    """Every function that any version of NVIDIA's library has."""
    return sorted(newest(stem).policy.functions)


@cache
def implemented() -> dict[str, frozenset[str]]:
    """For each library's stem, the functions that do more than say "not supported"."""
    found: dict[str, frozenset[str]] = {}
    for library in LIBRARIES:
        working = filter(library.policy.works, library.policy.functions)
        found[library.stem] = found.get(library.stem, frozenset()).union(working)
    return found


def provided(soname: str) -> bool:
    return any(soname in library.sonames for library in LIBRARIES)


def stand_in(file: str) -> Library | None:
    """The stub's library that the audit module has the loader take for a file of this name."""
    match = re.fullmatch(r"(?:.*/)?(.+?)(?:-[0-9a-f]*)?\.so(?:\.(\d+)(?:\..*)?)?", file)
    for each in LIBRARIES:
        if match and match[1] in each.stems and match[2] in (None, str(each.major)):
            return each
    return None
