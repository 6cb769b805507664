"""Several devices, and what they report."""

import ast
import sys

import pytest

from tests.runtime_stub.building import built
from tests.simulator.real_hip import OWN_HIP

MIXED = "gfx1100,gfx942,gfx1201"
NAMES = """
    names = []
    count = 0 if cuda.cuInit(0) else made(cuda.cuDeviceGetCount, kind=C.c_int).value
    for device in range(count):
        name = C.create_string_buffer(256)
        ok(cuda.cuDeviceGetName(name, 256, device))
        names.append(name.value.decode())
    print(names)
"""


def names(machine, visible):
    done = machine.script(NAMES, PTXC_SIM_ARCH=MIXED, CUDA_VISIBLE_DEVICES=visible)
    return ast.literal_eval(done.stdout)


@pytest.mark.parametrize(
    ("visible", "cards"),
    [("2,0", [2, 0]), ("1,7,0", [1]), ("1,-1,0", [1]), ("", []), ("x", []), ("0,0", [])],
)
def test_visible_devices(visible, cards, machine):
    every = names(machine, None)
    assert len(set(every)) == 3
    assert names(machine, visible) == [every[card] for card in cards]


def test_devices_of_mixed_targets_have_their_own_variables_and_copy_to_each_other(machine):
    machine.precompile(built("libkernels.so"), "--arch", "gfx942")
    done = machine.script(
        f"""
        library, runtime = C.CDLL({str(built("libkernels.so"))!r}), C.CDLL("libcudart.so.13")
        totals, memory = [], []
        for device in (0, 1, 1, 0, 1):
            ok(runtime.cudaSetDevice(device))
            totals.append(library.bumped_total())
            memory.append(allocate())
        ok(runtime.cudaMemset(memory[1], 1, C.c_size_t(2)))
        ok(runtime.cudaMemcpyPeer(memory[0], 0, memory[1], 1, C.c_size_t(4)))
        owners = [made(cuda.cuPointerGetAttribute, 9, at, kind=C.c_int).value for at in memory[:2]]
        peers = [runtime.cudaDeviceEnablePeerAccess(0, 0) for _ in range(2)]
        print(totals, read(memory[0]), owners, peers, attribute(10, 0), attribute(10, 1))
        """,
        jit=False,
        PTXC_SIM_ARCH="gfx1100,gfx1201,gfx942",
        CUDA_VISIBLE_DEVICES="2,0",
    )
    assert done.stdout == "[107, 107, 207, 207, 307] 257 [0, 1] [0, 704] 32 32\n"


def test_the_compute_capability_is_the_stores_and_a_ptx_version_its_modules(machine):
    script = f"""
        start()
        module = made(cuda.cuModuleLoad, {bytes(built("kernels.fatbin"))!r})
        kernel = made(cuda.cuModuleGetFunction, module, b"bump")
        version = made(cuda.cuFuncGetAttribute, 5, kernel, kind=C.c_int).value
        print(attribute(75), attribute(76), version)
    """
    assert machine.script("\n start(); print(attribute(75), attribute(76))").stdout == "8 9\n"
    machine.precompile(built("kernels.fatbin"), "--cc", "8.6")
    assert machine.script(script, jit=False).stdout == "8 6 80\n"
    assert machine.script(script, jit=False, cc=120).stdout == "12 0 80\n"


def test_the_limits_are_the_cards(machine):
    script = "\n start(); print([(attribute(8, i), attribute(97, i)) for i in range(2)])"
    done = machine.script(script, PTXC_SIM_ARCH="gfx1100,gfx950", **OWN_HIP)
    assert ast.literal_eval(done.stdout) == [(64 * 1024,) * 2, (160 * 1024,) * 2]


def test_pynvml_lists_every_card(machine):
    script = """if True:
        import pynvml as n
        n.nvmlInit()
        cards = map(n.nvmlDeviceGetHandleByIndex, range(n.nvmlDeviceGetCount()))
        name, uuid, memory = n.nvmlDeviceGetName, n.nvmlDeviceGetUUID, n.nvmlDeviceGetMemoryInfo
        print([(name(c), uuid(c), memory(c).total, memory(c).free) for c in cards])
        n.nvmlShutdown()
    """
    done = machine.run(sys.executable, "-c", script, PTXC_SIM_ARCH=MIXED, CUDA_VISIBLE_DEVICES="1")
    cards = ast.literal_eval(done.stdout)
    assert [card[0] for card in cards] == names(machine, None)
    assert all(0 < free <= total for _, _, total, free in cards)
    assert names(machine, cards[2][1]) == [cards[2][0]]


def test_streams_pools_and_the_default_device_go_by_cudas_numbers(machine):
    machine.script(
        """
    runtime = C.CDLL("libcudart.so.12")
    ok(runtime.cudaSetValidDevices((C.c_int * 2)(1, 0), 2))
    assert made(runtime.cudaGetDevice, kind=C.c_int).value == 1
    flags, active, device, owner = C.c_uint(), C.c_int(), C.c_int(), C.c_void_p()
    ok(cuda.cuDevicePrimaryCtxGetState(0, C.byref(flags), C.byref(active)))
    assert not active.value
    stream, context = made(runtime.cudaStreamCreate), made(cuda.cuCtxGetCurrent)
    ok(runtime.cudaSetDevice(0))
    ok(runtime.cudaStreamGetDevice(stream, C.byref(device)))
    ok(cuda.cuStreamGetCtx(stream, C.byref(owner)))
    assert (device.value, owner.value) == (1, context.value)
    pool = made(runtime.cudaMemPoolCreate, (C.c_int * 22)(1, 0, 1, 1))
    memory = made(runtime.cudaMallocFromPoolAsync, C.c_size_t(4), pool, stream)
    assert made(cuda.cuPointerGetAttribute, 9, memory, kind=C.c_int).value == 1
    assert made(runtime.cudaDeviceGetP2PAttribute, 2, 0, 1, kind=C.c_int).value == 1""",
        PTXC_SIM_ARCH="gfx1100,gfx1100",
        CUDA_VISIBLE_DEVICES="1,0",
    )


def test_a_reset_clears_a_kernels_failure_where_hip_outlives_it(machine):
    machine.script(
        """
    start()
    ok(launch(load(HEADER + storing(5)), "store", C.c_void_p(8)))
    assert [cuda.cuCtxSynchronize(), cuda.cuCtxSynchronize()] == [700, 700]
    ok(cuda.cuDevicePrimaryCtxReset_v2(0))
    assert stored(load(HEADER + storing(5))) == 5""",
        **OWN_HIP,
    )


def test_no_two_streams_ever_have_the_same_id(machine):
    machine.script("""
        start()
        def number(stream, library=cuda.cuStreamGetId):
            found = C.c_uint64()
            ok(library(stream, C.byref(found)))
            return found.value
        legacy, per_thread = C.c_void_p(1), C.c_void_p(2)
        assert number(None) == number(legacy)
        seen = [number(legacy), number(per_thread)]
        for _ in range(20):
            stream = made(cuda.cuStreamCreate, 0)
            seen.append(number(stream))
            assert number(stream, C.CDLL("libcudart.so.13").cudaStreamGetId) == seen[-1]
            ok(cuda.cuStreamDestroy_v2(stream))
        assert len(set(seen)) == 22
    """)
