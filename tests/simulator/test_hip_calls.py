"""Devices, memory, streams and graphs behave as HIP documents them."""

import ctypes as c
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.simulator.building import for_device, source
from tests.simulator.gpu import DEFAULT_KIND, Gpu, HipError, parameters, wave_size

SCALE = '#include "kernel.h"\nKERNEL k(u32 *x, u32 by) { x[ID] = x[ID] * by + 1; }'


@pytest.fixture
def scale(gpu):
    return gpu.function(for_device(SCALE, "gfx1100"))


def error(status):
    return pytest.raises(HipError, match=f"^{status}:")


def ones(gpu):
    return gpu.upload(np.ones(64, np.uint32))


def test_each_device_describes_its_target(gpu, target):
    properties = c.create_string_buffer(1472)
    gpu.hipGetDevicePropertiesR0600(properties, gpu.make("hipGetDevice"))
    assert properties.raw[1160:].startswith(target.encode())
    assert np.frombuffer(properties, np.int32)[77] == wave_size(target)
    with error(101):
        gpu.hipSetDevice(gpu.make("hipGetDeviceCount"))


def test_stale_handles_and_pointers_are_errors(gpu):
    module = gpu.make("hipModuleLoadData", for_device(SCALE, "gfx1100"))
    function, address = gpu.make("hipModuleGetFunction", module, b"k"), ones(gpu)
    with error(500):
        gpu.make("hipModuleGetFunction", module, b"absent")
    gpu.hipModuleUnload(module)
    with error(400):
        gpu.launch(function, address, 1)
    with error(1):
        gpu.download(address, 65)
    with error(1):
        gpu.hipFree(8)
    with error(2):
        gpu.make("hipMalloc", 1 << 40)


def test_kernels_reach_host_memory_only_while_it_is_registered(gpu, scale):
    host = np.ones(64, np.uint32)
    gpu.hipHostRegister(host.ctypes.data, host.nbytes, 0)
    gpu.launch(scale, host.ctypes.data, 4)
    gpu.hipHostUnregister(host.ctypes.data)
    gpu.launch(scale, host.ctypes.data, 4)
    with error(700):
        gpu.hipDeviceSynchronize()
    assert (host == 5).all()


def test_pointers_know_their_kind(gpu):
    made = [gpu.make("hipHostMalloc", 8, 0), ones(gpu), gpu.make("hipMallocManaged", 8, 1)]
    attributes = (c.c_int * 8)()
    for kind, pointer in enumerate([c.addressof(attributes), *made]):
        gpu.hipPointerGetAttributes(attributes, pointer + 4)
        assert attributes[0] == kind


def test_the_default_pool_counts_stream_ordered_memory(gpu):
    pool, used = (
        gpu.make("hipDeviceGetDefaultMemPool", gpu.make("hipGetDevice")),
        (c.c_uint64 * 2)(),
    )
    kept, freed = gpu.make("hipMallocAsync", 100, 0), gpu.make("hipMallocAsync", 20, 0)
    gpu.hipFreeAsync(freed, 0)
    for index, attribute in enumerate((7, 8)):
        gpu.hipMemPoolGetAttribute(pool, attribute, c.byref(used, 8 * index))
    gpu.hipFreeAsync(kept, 0)
    assert list(used) == [100, 120]


def test_another_devices_memory_needs_peer_access(gpu, scale):
    gpu.select("gfx942")
    theirs, peer = ones(gpu), gpu.make("hipGetDevice")
    gpu.select("gfx1100")
    gpu.launch(scale, theirs, 2)
    with error(700):
        gpu.hipDeviceSynchronize()
    gpu.hipDeviceEnablePeerAccess(peer, 0)
    gpu.launch(scale, theirs, 2)
    gpu.hipDeviceDisablePeerAccess(peer)
    assert (gpu.download(theirs, 64) == 3).all()


def test_pitched_copies_and_fills(gpu):
    want = np.zeros((4, 16), np.uint8)
    address, rows = gpu.upload(want), np.arange(6, dtype=np.uint8).reshape(2, 3)
    gpu.hipMemcpy2D(address + 17, 16, rows.tobytes(), 3, 3, 2, DEFAULT_KIND)
    gpu.hipMemset2D(address + 8, 16, 9, 2, 4)
    gpu.hipMemsetD16(address + 60, 0x0201, 2)
    want[1:3, 1:4], want[:, 8:10], want[3, 12:] = rows, 9, (1, 2, 1, 2)
    np.testing.assert_array_equal(gpu.download(address, want.shape, np.uint8), want)


def test_virtual_memory_mapped_twice_shows_the_same_bytes(gpu, scale):
    device, page = gpu.make("hipGetDevice"), 4096
    base = gpu.make("hipMemAddressReserve", 32 << 30, 0, 0, 0)
    handle = gpu.make("hipMemCreate", page, (c.c_int * 8)(1, 0, 1, device), 0)
    for offset in 0, page:
        gpu.hipMemMap(base + offset, page, 0, handle, 0)
    gpu.hipMemRelease(handle)
    gpu.launch(scale, base, 0)
    with error(700):
        gpu.hipDeviceSynchronize()
    gpu.hipMemSetAccess(base, 2 * page, (c.c_int * 3)(1, device, 3), 1)
    gpu.launch(scale, base + page - 128, 0)
    assert (gpu.download(base, 32) == 1).all()
    gpu.hipMemUnmap(base, 2 * page)
    gpu.hipMemAddressFree(base, 32 << 30)


def capture(gpu, record):
    stream, graph = gpu.make("hipStreamCreate"), c.c_uint64()
    gpu.hipStreamBeginCapture(stream, 0)
    record(stream)
    gpu.hipStreamEndCapture(stream, c.byref(graph))
    return graph.value


def wait_for(gpu, stream, other):
    event = gpu.make("hipEventCreate")
    gpu.hipEventRecord(event, other)
    gpu.hipStreamWaitEvent(stream, event, 0)


def test_a_captured_graph_runs_at_each_launch_and_takes_updates(gpu, scale):
    address, side, calls = ones(gpu), gpu.make("hipStreamCreate"), []
    callback = c.CFUNCTYPE(None, c.c_void_p)(calls.append)

    def record(stream, by=2):
        gpu.launch(scale, address, by, stream=stream)
        wait_for(gpu, side, stream)
        gpu.launch(scale, address, 10, stream=side)
        gpu.hipLaunchHostFunc(side, callback, by)
        wait_for(gpu, stream, side)

    executable = gpu.make("hipGraphInstantiateWithFlags", capture(gpu, record), 0)
    assert gpu.download(address, 1) == 1
    gpu.hipGraphLaunch(executable, 0)
    reasons = c.byref(c.c_void_p()), c.byref(c.c_int())
    gpu.hipGraphExecUpdate(executable, capture(gpu, lambda stream: record(stream, 3)), *reasons)
    gpu.hipGraphLaunch(executable, 0)
    assert (gpu.download(address, 1), calls) == (941, [2, 3])
    with error(910):
        gpu.hipGraphExecUpdate(executable, capture(gpu, lambda stream: None), *reasons)


def test_a_capture_that_is_not_joined_or_that_waits_fails(tmp_path):
    gpu = Gpu(tmp_path, ["gfx1100"])  # as in ROCm, its streams stay in the captures
    side, address = gpu.make("hipStreamCreate"), gpu.make("hipMalloc", 4)

    def fork(stream):
        wait_for(gpu, side, stream)
        gpu.hipMemsetD8Async(address, 0, 4, side)

    def wait(stream):
        with error(900):
            gpu.hipStreamSynchronize(stream)

    for record, status in (fork, 904), (wait, 901):
        with error(status):
            capture(gpu, record)


def test_a_built_graph_keeps_its_dependencies(gpu, scale):
    address, graph = ones(gpu), gpu.make("hipGraphCreate", 0)

    def node(by):
        pointers = parameters(address, by)
        fields = np.array([64 | 1 << 32, 1, 0, scale, 1 | 1 << 32, 1, c.addressof(pointers), 0])
        return c.c_uint64(gpu.make("hipGraphAddKernelNode", graph, None, 0, fields.tobytes()))

    second, first = node(10), node(2)
    gpu.hipGraphAddDependencies(graph, c.byref(first), c.byref(second), 1)
    executable = gpu.make("hipGraphInstantiateWithFlags", graph, 0)
    gpu.hipGraphDestroy(graph)
    gpu.hipGraphLaunch(executable, 0)
    assert gpu.download(address, 1) == 31


def test_occupancy_falls_with_lds(gpu):
    function = gpu.function(for_device(source("faults.c"), "gfx1100"), "trap")
    query = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"
    assert [gpu.make(query, function, 256, lds) for lds in (0, 20000, 70000)] == [8, 3, 0]


def test_threads_share_the_library(gpu, scale):
    def work(by):
        gpu.select("gfx1100")
        address = ones(gpu)
        for _ in range(50):
            gpu.launch(scale, address, 1)
        gpu.launch(scale, address, by)
        return gpu.download(address, 64)[63]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [51 * by + 1 for by in range(8)]
