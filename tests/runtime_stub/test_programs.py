"""Real programs print on the stub what they printed on NVIDIA's hardware."""

import shutil
import sys
import zipfile

import pytest
import zstandard

from tests.runtime_stub.building import COPIES, built


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("launches", "gfx1100"),
        ("launches", "gfx942"),
        ("large_shared", "gfx1100"),
        ("memory", "gfx1100"),
        ("captures", "gfx1100"),
        ("textures", "gfx942"),
        ("threads", "gfx1100"),
        ("process", "gfx1100"),
        ("relocatable", "gfx1100"),
        ("blas", "gfx1100"),
        ("setup", "gfx1100"),
        ("driver", "gfx1100"),
        ("versions.11", "gfx1100"),
        ("versions.12", "gfx1100"),
        ("versions.13", "gfx1100"),
        ("copies", "gfx1100"),
        ("limits", "gfx1100"),
        ("printing", "gfx942"),
    ],
)
def test_a_program_prints_what_it_does_on_nvidia(name, arch, machine, sanitized, nvidia_output):
    program = built(name)
    # The others have no kernels, or are there to go through misses.
    kernels = "launches memory textures relocatable setup limits printing captures"
    if name in kernels.split():
        machine.precompile(program, arch=arch)
    if name == "copies":
        machine.precompile(*map(built, COPIES))
    if name == "large_shared":
        machine.precompile(program, "--large-shared", "*", arch=arch)
    if name == "driver":
        machine.precompile(built("kernels.ptx"), built("kernels.fatbin"))
    options = {"cwd": program.parent, "PTXC_SIM_ARCH": arch}
    done = machine.run(program, jit=name in ("threads", "process", "driver"), **options)
    assert (done.returncode, done.stdout) == (0, nvidia_output[name]), done.stderr

    if name in ("printing", "memory", "limits", "captures"):
        options["PTXC_SIM_WITHOUT"] = "pcie-atomics,hmm,large-bar"
    machine.sanitize(sanitized)
    done = machine.run(program, jit=False, **options)
    assert (done.returncode, done.stdout) == (0, nvidia_output[name]), done.stderr


def test_a_kernels_failure_sticks_to_its_context(machine, nvidia_output):
    machine.precompile(built("faults"))
    for without in ("", "pcie-atomics"):
        done = machine.run(built("faults"), jit=False, PTXC_SIM_WITHOUT=without)
        assert done.stdout == nvidia_output["faults"]
        assert "Assertion `kind != ASSERTION` failed" in done.stderr


def test_a_miss_is_clean_under_the_sanitizers(machine, sanitized):
    machine.sanitize(sanitized)
    done = machine.run(built("shared_user"))
    assert (done.returncode, done.stdout) == (0, "bumped_total() = 107\n"), done.stderr


@pytest.mark.parametrize("name", ["hello", "driver_api", "runtime_api"])
def test_an_example_runs_from_a_precompiled_store(name, machine, nvidia_output):
    machine.precompile(built(name))
    done = machine.ptxc("run", "--no-jit", "--", built(name))
    assert (done.returncode, done.stdout, done.stderr) == (0, nvidia_output[name], "")


@pytest.mark.parametrize("kind", ["library", "object", "archive", "wheel", "folder"])
def test_what_is_precompiled_from_a_file_serves_its_program(kind, machine, nvidia_output, tmp_path):
    library = built("libkernels.so")
    (tmp_path / "folder").mkdir()
    shutil.copy(library, tmp_path / "folder")
    with zipfile.ZipFile(tmp_path / "some.whl", "w") as wheel:
        wheel.write(library, "package/libkernels.so")
    given, program = {
        "library": (library, "shared_user"),
        "object": (built("kernels.o"), "archive_user"),
        "archive": (built("libkernels.a"), "archive_user"),
        "wheel": (tmp_path / "some.whl", "shared_user"),
        "folder": (tmp_path / "folder", "shared_user"),
    }[kind]
    machine.precompile(given)
    done = machine.run(built(program), jit=False)
    assert (done.stdout, done.stderr) == (nvidia_output["shared_user"], "")


def test_compressed_ptx_serves_the_text_with_other_space_around_it(machine, tmp_path):
    text = built("kernels.ptx").read_bytes()
    (tmp_path / "kernels.ptx.zst").write_bytes(zstandard.compress(text))
    machine.precompile(tmp_path / "kernels.ptx.zst")
    machine.script(f"\n start(); ok(launch(load({b'  ' + text.strip()!r}), 'bump'))", jit=False)


def test_cuda_bindings_loads_ptx_and_launches_it(machine):
    script = f"""
import ctypes
from cuda.bindings import driver

def ok(result):
    assert result[0] == driver.CUresult.CUDA_SUCCESS, result
    return result[-1]

ok(driver.cuInit(0))
ok(driver.cuCtxCreate(None, 0, ok(driver.cuDeviceGet(0))))
module = ok(driver.cuModuleLoadData({built("kernels.ptx").read_bytes()!r}))
kernel = ok(driver.cuModuleGetFunction(module, b"accumulate"))
out, stream = ok(driver.cuMemAlloc(16)), ok(driver.cuStreamCreate(0))
arguments = (int(out), 2, 1000), (ctypes.c_void_p, ctypes.c_short, ctypes.c_longlong)
ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, stream, arguments, 0))
ok(driver.cuStreamSynchronize(stream))
results = (ctypes.c_int * 4)()
ok(driver.cuMemcpyDtoH(results, out, 16))
print(*results)
"""
    done = machine.ptxc("run", "--", sys.executable, "-c", script)
    assert done.stdout == "1007 1009 1011 1013\n", done.stderr
