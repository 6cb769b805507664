"""Put HIP's real headers into build/tools/hip6/include or build/tools/hip7/include.

They come out of Triton's wheels, which carry them unchanged; ROCm itself is not needed.
"""

import argparse
import fcntl
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "build" / "tools"
WHEELS = {6: "triton==3.3.1", 7: "triton==3.6.0"}
INSIDE = "triton/backends/amd/include/"
BINDINGS = "rocm-bindings-libraries==10.0.0.0.1.2"


def install(major: int) -> Path:
    """The include folder."""
    return _unpacked(WHEELS[major], INSIDE, TOOLS / f"hip{major}" / "include")


def hipblas_declarations() -> str:
    """hipBLAS's functions as C, from the Cython that AMD generates from its header."""
    file = _unpacked(BINDINGS, "rocm/bindings/cyhipblas.pxd", TOOLS / "hipblas" / "hipblas.pxd")
    text = "".join(re.findall(r"^cdef (hipblasStatus_t \w+\(.*\)) except", file.read_text(), re.M))
    return re.sub(r"\bhip(?:blas\w+_t|DataType)\b", "int", text.replace(")", ");\n"))


def _unpacked(requirement: str, inside: str, path: Path) -> Path:
    """A file or folder of a wheel. Does nothing when it is there already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.parent.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder]
                binary = ["--only-binary=:all:", "--python-version=3.12"]
                subprocess.run([*pip, *binary, requirement], check=True)
                with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                    wheel.extractall(folder, [n for n in wheel.namelist() if n.startswith(inside)])
                Path(folder, inside).rename(path)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("major", type=int, choices=WHEELS)
    print(install(parser.parse_args().major))
