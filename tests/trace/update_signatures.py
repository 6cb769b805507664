"""Rewrite runtime_stub/trace/signatures.txt: update_signatures.py INCLUDE_FOLDER...

Give the headers of CUDA 11, 12 and 13, in that order.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from ptxc.runtime.exports import SOURCES

CLANG = Path(__file__).parents[2] / "build/tools/llvm/bin/clang-22"
HEADING = """\
# How to read the arguments of CUDA's functions. tests/trace/update_signatures.py writes this file.
# A row is: symbol, the version of CUDA from which it is meant, result, then kind:parameter...
# Kinds: b h u z unsigned of 8, 16, 32 and 64 bits; i int; f float; x handle or address; s string;
# d dim3; 3 4 8 a structure of so many words; a capital, a pointer to that kind; e error; v nothing.
"""
SCALARS = {
    "char": "b", "unsigned char": "b", "unsigned short": "h", "unsigned int": "u", "int": "i",
    "unsigned long": "z", "unsigned long long": "z", "long": "z", "long long": "z", "float": "f",
}  # fmt: skip
BY_VALUE = {
    "dim3": "d", "CUmemLocation_st": "x", "cudaMemLocation": "x", "cudaExtent": "3",
    "cudaPitchedPtr": "4", "CUipcEventHandle_st": "8", "CUipcMemHandle_st": "8",
    "cudaIpcEventHandle_st": "8", "cudaIpcMemHandle_st": "8",
}  # fmt: skip
ADDRESSES = re.compile(r"CUdeviceptr\w*|(CU|cuda)\w*(Object|AllocationHandle)\w*")
ARRAYS = re.compile(r"kernelParams|args|extra|\w*[oO]ptions?Values|\w*[oO]ptions|dsts|srcs|sizes")
# What nvcc's generated code calls, which only its own headers declare.
GENERATED = """\
__cudaGetKernel 0 e X:kernel x:host
__cudaInitModule 0 b x:module
__cudaLaunchKernel 0 e x:kernel d:gridDim d:blockDim x:args z:sharedMem x:stream
__cudaPopCallConfiguration 0 e x:gridDim x:blockDim x:sharedMem x:stream
__cudaPushCallConfiguration 0 e d:gridDim d:blockDim z:sharedMem x:stream
__cudaRegisterFatBinary 0 x x:fatbin
__cudaRegisterFatBinaryEnd 0 v x:module
__cudaRegisterFunction 0 v x:module x:host x:device s:name
__cudaRegisterManagedVar 0 v x:module x:host x:device s:name i:extern z:size i:constant
__cudaRegisterSurface 0 v x:module x:host x:device s:name i:dimensions
__cudaRegisterTexture 0 v x:module x:host x:device s:name i:dimensions
__cudaRegisterVar 0 v x:module x:host x:device s:name i:extern z:size i:constant
__cudaUnregisterFatBinary 0 v x:module
cudaCreateChannelDesc 0 v x:result i:x i:y i:z i:w i:f
"""


def declarations(folder, fallback):
    source = "".join(
        f'#if __has_include("{folder}/{name}.h")\n#include "{folder}/{name}.h"\n#endif\n'
        for name in ("cuda", "cudaProfiler", "cuda_runtime_api", "cuda_profiler_api")
    )
    flags = ["-D__CUDA_API_VERSION_INTERNAL", "-w", f"-I{folder}", f"-I{fallback}"]
    command = [CLANG, "-xc", "-fsyntax-only", "-Xclang", "-ast-dump=json", *flags, "-"]
    return json.loads(subprocess.check_output(command, input=source.encode()))["inner"]


def kind(spelled, typedefs):
    bare = re.sub(r"\b(const|struct|union)\b", "", spelled).strip()
    if "(" in bare:
        return "x"
    if bare.endswith("*"):
        target = bare[:-1].strip()
        if spelled == "const char *":
            return "s"
        is_const = spelled.endswith("const *") or ("const" in spelled and "*" not in target)
        inner = kind("const char *" if spelled == "const char **" else target, typedefs)
        return inner.upper() if inner in tuple("uzifxs") and not is_const else "x"
    if ADDRESSES.fullmatch(bare):
        return "x"
    if bare.startswith("enum "):
        return "i"
    if known := SCALARS.get(bare) or BY_VALUE.get(bare):
        return known
    if bare in typedefs and not spelled.startswith(("struct", "union")):
        return kind(typedefs[bare], typedefs)
    return "?"


def rows(nodes):
    typedefs = {n["name"]: n["type"]["qualType"] for n in nodes if n["kind"] == "TypedefDecl"}
    found = {}
    for node in nodes:
        if node["kind"] == "FunctionDecl" and re.match(r"cu(da)?[A-Z]", node["name"]):
            parameters = [n for n in node.get("inner", ()) if n["kind"] == "ParmVarDecl"]
            words = []
            for index, each in enumerate(parameters):
                name, code = (
                    each.get("name", f"arg{index}"),
                    kind(each["type"]["qualType"], typedefs),
                )
                words.append(f"{'x' if code.isupper() and ARRAYS.fullmatch(name) else code}:{name}")
            result = "s" if node["type"]["qualType"].startswith("const char") else "e"
            found.setdefault(node["name"], " ".join([result, *words]))
    return {name: row for name, row in found.items() if not name.endswith(("_ptsz", "_ptds"))}


def main():
    folders = [Path(folder).resolve() for folder in sys.argv[1:]]
    driver, runtime, revisions = {}, defaultdict(dict), defaultdict(set)
    for folder in folders:
        version = int(re.search(r"CUDA_VERSION (\d+)", (folder / "cuda.h").read_text())[1])
        typedefs = (folder / "cudaTypedefs.h").read_text()
        for name, since in re.findall(r"\*PFN_(cu\w+?)_v(\d{4,})\)", typedefs):
            revisions[name].add(int(since))
        for name, row in rows(declarations(folder, folders[-1])).items():
            if not name.startswith("cuda"):
                driver[name] = row
                continue
            forms, kinds = runtime[name], re.sub(r":\w+", "", row)
            same = [since for since in forms if re.sub(r":\w+", "", forms[since]) == kinds]
            forms[same[0] if same else version // 1000 * 1000 if forms else 0] = row
    lines = GENERATED.splitlines()
    del runtime["cudaCreateChannelDesc"]
    for name, row in driver.items():
        base, _, revision = re.fullmatch(r"(\w+?)(_v(\d))?", name).groups("1")
        known = sorted(revisions[base])
        lines.append(f"{name} {known[min(int(revision), len(known)) - 1] if known else 0} {row}")
    lines += [f"{name} {at} {row}" for name, forms in runtime.items() for at, row in forms.items()]
    if unknown := [line for line in lines if "?" in line]:
        sys.exit("\n".join(["add these structures to BY_VALUE:", *unknown]))
    (SOURCES / "trace/signatures.txt").write_text(HEADING + "\n".join(sorted(lines)) + "\n")


if __name__ == "__main__":
    main()
