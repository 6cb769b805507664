"""Refresh runtime_stub/exports/: update_exports.py [INCLUDE_FOLDER...]

Adds the names of the functions that NVIDIA's headers in those folders declare, and then lists the
ones that the stub implements.
"""

import re
import sys
import textwrap
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ptxc.runtime.build import stub_folder
from ptxc.runtime.exports import LIBRARIES, SOURCES

# For each library: its headers, and the calling convention that marks their declarations.
HEADERS = {
    "libcuda": (r"cuda(Profiler|GL|EGL|VDPAU)?\.h", "CUDAAPI"),
    "libcudart": (
        r"cuda_(runtime_api|profiler_api|\w+_interop)\.h|(host_runtime|device_functions)\.h",
        "CUDARTAPI",
    ),
    "libcublas": (r"cublas(_api|Xt)?\.h", "CUBLASWINAPI"),
    "libcublasLt": (r"cublasLt\.h", "CUBLASWINAPI"),
    "libcufft": (r"cufft(Xt)?\.h", "CUFFTAPI"),
    "libcusparse": (r"cusparse\.h", "CUSPARSEAPI"),
    "libcurand": (r"curand\.h", "CURANDAPI"),
    "libcudnn": (r"cudnn\w*\.h", "CUDNNWINAPI"),
    "libnvidia-ml": (r"nvml\.h", "DECLDIR"),
}


def declared(text, convention):
    names = set(re.findall(rf"{convention}\s+(?:char\s*\*\s*)?((?:__cuda|cu|nvml)\w+)\s*\(", text))
    for name, suffix, real in re.findall(
        r"#define\s+(cu\w+)\s+(?:__CUDA(?:RT)?_API_(PT\w\w)\()?(cu\w+)", text
    ):
        if name in names or real in names:
            names |= {real, f"{real}_{suffix.lower()}"} if suffix else {real}
    return names


def defined(library):
    """Stand-ins are weak symbols, and what is implemented is not."""
    with library.open("rb") as file:
        return {
            symbol.name
            for symbol in ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
            if (symbol["st_info"]["bind"], symbol["st_info"]["type"]) == ("STB_GLOBAL", "STT_FUNC")
            and symbol["st_shndx"] != "SHN_UNDEF"
            and not symbol.name.startswith("ptxc_")
        }


def implemented_in(stub):
    found = {library.stem: set() for library in LIBRARIES}
    for library in LIBRARIES:
        found[library.stem] |= defined(stub / "lib" / library.soname)
    return found


def write(name, names):
    (SOURCES / "exports" / f"{name}.txt").write_text(
        textwrap.fill(" ".join(sorted(names)), 100) + "\n"
    )


def main():
    headers = [path for folder in sys.argv[1:] for path in Path(folder).rglob("*.h")]
    for stem, (pattern, convention) in HEADERS.items():
        listed = SOURCES / "exports" / f"{stem}.txt"
        names = set(listed.read_text().split()) if listed.exists() else set()
        for header in headers:
            if re.fullmatch(pattern, header.name):
                names |= declared(header.read_text(errors="replace"), convention)
        write(stem, names)
    for stem, names in implemented_in(stub_folder()).items():
        if names:
            write(f"{stem}.implemented", names)


if __name__ == "__main__":
    main()
