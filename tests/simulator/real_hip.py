"""AMD's own HIP over the simulated card, for another process."""

import os
from pathlib import Path

BUILT = Path(__file__).resolve().parents[2] / "build/simulator"
# The simulator's HIP instead. It has gfx950, which conda-forge's lacks.
OWN_HIP = {"PTXC_HIP_LIBRARY": str(BUILT / "libamdhip64.so")}


def settings():
    """The variables for conda-forge's HIP, or none where PTXC_HIP_LIBRARY has chosen a HIP."""
    if os.environ.get("PTXC_HIP_LIBRARY"):
        return {}
    folders = [BUILT / "hsa", BUILT / "hip6/c++", os.environ.get("LD_LIBRARY_PATH")]
    return {
        "PTXC_HIP_LIBRARY": str(BUILT / "hip6/lib/libamdhip64.so.6"),
        "PTXC_HIPBLAS_LIBRARY": str(BUILT / "hsa/libhipblas.so"),
        "LD_LIBRARY_PATH": os.pathsep.join(str(folder) for folder in folders if folder),
    }
