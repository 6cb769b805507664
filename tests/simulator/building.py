"""Build the simulator's test kernels with clang and llvm-mc. Nothing here uses ptxc."""

import ctypes as c
import functools
import re
import subprocess
import tempfile
from pathlib import Path

from tests.simulator.gpu import ROOT, wave_size

BIN = ROOT / "build/tools/llvm/bin"
BITCODE = ROOT / "build/tools/device-libs/lib/amdgcn/bitcode"
KERNELS = Path(__file__).with_name("kernels")
CLANG = [BIN / "clang-22", "-xc", "-std=gnu23", "-ffp-contract=off", "-fwrapv", f"-I{KERNELS}"]
CLANG += ["-fno-math-errno", "-fno-strict-aliasing", "-Wall", "-Wextra", "-Werror"]


def _tool(*command, given):
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def link(*objects):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.o") for index in range(len(objects))]
        for path, data in zip(paths, objects, strict=True):
            path.write_bytes(data)
        return _tool(BIN / "ld.lld", "-shared", *paths, "-o", "-", given=b"")


def source(name):
    return (KERNELS / name).read_text()


def device_libraries(target):
    """Flags that link AMD's own ocml and ockl."""
    wave = "on" if wave_size(target) == 64 else "off"
    controls = [f"isa_version_{target[3:]}", f"wavefrontsize64_{wave}", "abi_version_600"]
    controls += ["finite_only_off", "unsafe_math_off", "daz_opt_off", "correctly_rounded_sqrt_on"]
    files = [BITCODE / f"{name}.bc" for name in ("ocml", "ockl", *(f"oclc_{n}" for n in controls))]
    return [flag for f in files for flag in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", f)]


@functools.cache
def compile_object(text, target, *flags):
    device = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", "-O2", "-fPIC"]
    device += ["-fvisibility=protected"]
    return _tool(*CLANG, *device, *flags, "-c", "-", "-o", "-", given=text.encode())


def for_device(text, target, *flags):
    return link(compile_object(text, target, *flags))


@functools.cache
def for_host(text):
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/host.so"
        host = ["--target=x86_64-linux-gnu", "-march=native", "-fuse-ld=lld", "-shared", "-fPIC"]
        host += ["-Xclang", "-ffloat16-excess-precision=none"]
        host += ["-Xclang", "-fbfloat16-excess-precision=none"]
        _tool(*CLANG, *host, "-", KERNELS / "host.c", "-lm", "-o", path, given=text.encode())
        return c.CDLL(path)


def run_on_host(text, name, *arrays, grid, block):
    """The two arrays after the kernel, where each work-item is a thread of the host."""
    library, after = for_host(text), [array.copy() for array in arrays]
    library.run_grid(getattr(library, name), grid, block, *(a.ctypes for a in after))
    return after


def assemble(body, target, *, vgprs=64, sgprs=32, waits=True, **directives):
    """A kernel `k` of one buffer. `body` finds its address in s[2:3] and the thread's in v0.

    With `waits`, each load is waited for at once.
    """
    if waits:
        body = re.sub(r"(?m)^\s*(ds_|\w+_load).*", r"\g<0>\ns_waitcnt 0", body)
    if wave_size(target) == 64:
        directives.setdefault("accum_offset", vgprs)
    else:
        directives.setdefault("wavefront_size32", 1)
    directives |= {"next_free_vgpr": vgprs, "next_free_sgpr": sgprs}
    directives = {"user_sgpr_kernarg_segment_ptr": 1, "float_denorm_mode_32": 3} | directives
    settings = "\n".join(f".amdhsa_{key} {value}" for key, value in directives.items())
    text = f"""
.text
.globl k
.protected k
.p2align 8
.type k,@function
k:
s_load_dwordx2 s[2:3], s[0:1], 0
s_waitcnt 0
{body}
s_endpgm
.size k, . - k
.rodata
.p2align 6
.amdhsa_kernel k
{settings}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .sgpr_count: {sgprs},
     .vgpr_count: {vgprs}, .wavefront_size: {wave_size(target)}, .max_flat_workgroup_size: 256,
     .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}}]}}
.end_amdgpu_metadata
"""
    flags = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj"]
    flags += ["-mattr=+real-true16"] if ".l" in body.replace(".long", "") or ".h" in body else []
    return link(_tool(BIN / "llvm-mc", *flags, given=text.encode()))


def run_in_registers(gpu, target, body, words):
    """Run `body` in one wave, with a row of `words` in each lane's v4 and up, and return those."""
    lanes, count = words.shape
    places = [(f"v[{4 + at}:{7 + at}]", f"s[2:3] offset:{4 * at}") for at in range(0, count, 4)]
    lines = [f"v_mul_u32_u24 v0, {4 * count}, v0"]
    lines += [f"global_load_dwordx4 {registers}, v0, {place}" for registers, place in places]
    lines += [body, "s_mov_b64 exec, -1"]
    lines += [f"global_store_dwordx4 v0, {registers}, {place}" for registers, place in places]
    return gpu.run(assemble("\n".join(lines), target), words, block=lanes)[0]
