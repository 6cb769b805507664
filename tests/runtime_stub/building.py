"""Build the test programs, once for each version of their sources, under build/stub-tests/."""

import contextlib
import fcntl
import hashlib
import os
import re
import subprocess
from pathlib import Path
from unittest import mock

from ptxc.runtime import build
from ptxc.runtime.exports import LIBRARIES, newest
from tests.tools import nvidia
from tools.facts.sources import SOURCES

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).with_name("programs")
KEPT = ROOT / "build" / "stub-tests"
COPIES = ["libcopy.13.so", "libcopy.13.so.stripped", "libcopy.12.so"]  # what `copies` opens


def stub(*libraries):
    """In a cache folder that also has what `make simulator` keeps. Other libraries come on use."""
    (KEPT / "ptxc").mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (KEPT / "ptxc/simulator").symlink_to("../../tools/cache/ptxc/simulator")
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(KEPT)):
        return build.stub_folder(announce=lambda text: None, libraries=libraries)


def _linking():
    """A DT_RPATH leads to NVIDIA's own runtime, as it does in many packages."""
    rpath = f"-rpath,$ORIGIN:{nvidia.toolkit()}/lib"
    folders = [f"-L{stub()}/lib", f"-L{nvidia.toolkit()}/lib"]
    return [*folders, "-Xlinker", f"--disable-new-dtags,{rpath}"]


def nvcc(*words, cudart="shared"):
    compiler = [nvidia.toolkit() / "bin" / "nvcc", "-Xcompiler=-Wall,-Wextra,-Werror"]
    lenient = "-Xcompiler=-Wno-missing-field-initializers"  # CUDA's structures are zeroed so
    return [*compiler, lenient, "-O1", "-arch=compute_80", f"-cudart={cudart}", *_linking(), *words]


def cc(*words, major=13):
    includes = [f"-isystem{folder}/include" for folder in (nvidia.runtime(major), nvidia.toolkit())]
    links = [f"-L{stub()}/lib", f"-Wl,-rpath,$ORIGIN,-rpath-link,{stub()}/lib"]
    return ["cc", "-Wall", "-Wextra", "-Werror", "-pthread", *includes, *links, *words]


def static_runtime(major):
    """CUDA 11's wheels have no static library."""
    return [f"{nvidia.runtime(int(major))}/lib/libcudart_static.a", "-ldl", "-lrt"]


def family_sources():
    """Each program in a folder of programs/ is found, built and tested by what it says itself."""
    return {path.stem: path for path in sorted(PROGRAMS.glob("*/*.c*"))}


def notes(name, key):
    """The words of a program's lines `// key: ...`."""
    lines = re.findall(rf"^// {key}:(.*)", family_sources()[name].read_text(), re.MULTILINE)
    return " ".join(lines).split()


def _stubs_in(command):
    """The libraries that a command links, by `-lcublas` or by `-l:libcublas.so.12`."""
    return [
        each
        for each in LIBRARIES
        if f"-l:{each.soname}" in command
        or (f"-l{each.stem[3:]}" in command and each is newest(each.stem))
    ]


def _family_recipe(name, flags=None):
    source, flags = family_sources()[name], flags or notes(name, "build")
    flags += [f"-I{PROGRAMS}"]
    for library in _stubs_in(flags):
        if library.api not in ("cuda", "cudart"):
            folder = SOURCES[library.api].versions[library.major][-1][0].include_folder()
            flags.append(f"{'-Xcompiler=' * (source.suffix == '.cu')}-idirafter{folder}")
    if source.suffix == ".cu":
        return nvcc(source, *flags)
    for text in notes(name, "embeds"):
        flags.append(f'-DFATBIN="{built(text + ".fatbin")}"')
    return cc(source, *flags, "-lcuda", major=int(next(iter(notes(name, "headers")), 13)))


def _source(name):
    folders = (PROGRAMS, ROOT / "examples")
    return next(path for folder in folders for path in folder.glob(f"{name}.c*"))


def _recipe(name):
    """The command that makes the file, less its `-o`. Its inputs are the words that are paths.

    NAME.static is built with nvcc's defaults, and NAME.stripped has no symbols.
    """
    kernels, user = PROGRAMS / "kernels.cu", PROGRAMS / "library_user.c"
    match name.split("."):
        case [*original, "stripped"]:
            return ["strip", built(".".join(original))]
        case ["versions", major, "static"]:
            return cc(PROGRAMS / "versions.c", *static_runtime(major), major=int(major))
        case ["shared_user", "static"]:
            return cc(user, built("libcopy.13.so.stripped"))
        case ["driver" | "driver_api" as original, "static"]:
            return nvcc(_source(original), "-lcuda", cudart="static")
        case [*original, "static"]:
            chosen = ("-O1", "-arch=compute_80", "-cudart=shared")
            words = [word for word in _recipe(".".join(original)) if word not in chosen]
            if "-lcudart" in words and words[0] == "cc":
                return [word for word in words if word != "-lcudart"] + static_runtime(13)
            return words + ["-arch=sm_80"] * (original == ["large_shared"])  # for its mbarrier
        case ["libcopy", major, "so"]:
            inputs = (PROGRAMS / "copy.c", built("kernels.o"), *static_runtime(major))
            return cc("-shared", "-fPIC", *inputs, "-lstdc++", major=int(major))
        case ["copies"]:
            return cc(PROGRAMS / "copies.c", "-lcudart", "-ldl")
        case ["threads"]:
            return nvcc(PROGRAMS / "threads.cu", "--default-stream=per-thread")
        case ["blas" | "setup"]:
            headers = f"-Xcompiler=-idirafter,{nvidia.library_headers()}"
            return nvcc(PROGRAMS / f"{name}.cu", headers, "-lcublas")
        case ["faults" | "large_shared"]:
            return nvcc(PROGRAMS / f"{name}.cu", "-lcuda")
        case ["large_static"]:
            return nvcc(PROGRAMS / "large_static.cu", "-code=compute_90a", "-arch=compute_90a")
        case ["child_copies"]:
            return nvcc(_source(name), "-rdc=true")
        case ["relocatable"]:
            return nvcc(*sorted(PROGRAMS.glob("relocatable_*.cu")), "-rdc=true")
        case ["versions", major]:
            soname = "11.0" if major == "11" else major
            return cc(PROGRAMS / "versions.c", f"-l:libcudart.so.{soname}", major=int(major))
        case ["kernels", "ptx" | "fatbin" | "cubin" as kind]:
            return nvcc(kernels, f"-{kind}", *(["-arch=sm_80"] if kind == "cubin" else []))
        case [stem, "ptx", "fatbin"]:
            return nvcc(next(PROGRAMS.glob(f"*/{stem}.ptx")), "-fatbin")
        case ["kernels", "rdc", "cubin"]:
            return nvcc(kernels, "-cubin", "-rdc=true", "-arch=sm_89")
        case ["kernels", "o"]:
            return nvcc(kernels, "-c", "-Xcompiler=-fPIC", "-compress-mode=speed")
        case ["libkernels", "a"]:
            return nvcc(built("kernels.o"), "-lib")
        case ["libkernels", "so"]:
            return nvcc(built("kernels.o"), "-shared", "-Xlinker=-soname,libkernels.so")
        case ["shared_user"]:
            return cc(user, built("libkernels.so"))
        case ["archive_user"]:
            return nvcc(user, built("libkernels.a"))
        case ["static_runtime"]:
            return cc(user, built("kernels.o"), *static_runtime(13), "-lstdc++")
        case ["machine_code_only"]:
            return nvcc(user, kernels, "-code=sm_80")
        case ["dnn_recurrent", "8"]:
            return _family_recipe("dnn_recurrent", ["-l:libcudnn.so.8", "-lcudart", "-lm"])
        case [_] if name in family_sources():
            return _family_recipe(name)
    source = _source(name)
    return nvcc(source) if source.suffix == ".cu" else cc(source, "-lcuda")


def built(name):
    command = _recipe(name)
    stub(*_stubs_in(command))
    made = KEPT / "programs" / name
    stamp = KEPT / "stamps" / name
    inputs = [word for word in command[1:] if isinstance(word, Path)]
    inputs += [Path(__file__), PROGRAMS / "check.h"]
    if name in family_sources():
        folder = family_sources()[name].parent
        inputs += sorted([*folder.glob("*.h"), *folder.glob("*.ptx")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    for folder in (made.parent, stamp.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with stamp.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if stamp.read_text() != digest or not made.exists():
            done = subprocess.run([*command, "-o", made], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            stamp.write_text(digest)
    return made
