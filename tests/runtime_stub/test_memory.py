"""What the programs in programs/memory/ cannot record: OpenGL, several cards, and CUDA past 13.0.

The expected values are those of CUDA's manual.
"""

import subprocess

from tests.runtime_stub.building import PROGRAMS


def test_opengl_buffers_and_images(machine, tmp_path):
    library, hip = tmp_path / "libGL.so.1", machine.environment["PTXC_HIP_LIBRARY"]
    flags = ["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-Wl,-soname,libGL.so.1"]
    linked = [hip, f"-Wl,-rpath,{hip.rpartition('/')[0]}"]
    subprocess.run(
        ["cc", *flags, PROGRAMS / "opengl_stand_in.c", *linked, "-o", library], check=True
    )
    script = """
        start()
        gl, rt, four = C.CDLL("libGL.so.1"), C.CDLL("libcudart.so.13"), C.c_size_t(4)
        state = lambda name: C.c_int.in_dll(gl, name)
        assert rt.cudaGraphicsGLRegisterBuffer(C.byref(C.c_void_p()), 1, 0) == 219
        state("has_context").value = 1
        buffer = made(rt.cudaGraphicsGLRegisterBuffer, 1, 0)
        address, size = C.c_void_p(), C.c_size_t()
        places = C.byref(address), C.byref(size)
        pointer = lambda resource: rt.cudaGraphicsResourceGetMappedPointer(*places, resource)
        enter = lambda resource: rt.cudaGraphicsMapResources(1, C.byref(resource), None)
        leave = lambda resource: rt.cudaGraphicsUnmapResources(1, C.byref(resource), None)
        assert [pointer(buffer), leave(buffer), enter(buffer), enter(buffer)] == [211, 211, 0, 208]
        assert (pointer(buffer), size.value) == (0, 16)
        assert rt.cudaGraphicsSubResourceGetMappedArray(C.byref(size), buffer, 0, 0) == 212
        ok(cuda.cuMemsetD32_v2(address, 5, four))
        ok(leave(buffer) or rt.cudaGraphicsUnregisterResource(buffer))
        assert enter(buffer) == 400

        # What a mapping finds and what it leaves: with no flag, read-only, and discarding.
        image = made(rt.cudaGraphicsGLRegisterImage, 1, 0x0DE1, 0)
        for flags, found, given, left in (0, 5, 6, 6), (1, 6, 7, 6), (2, 7, 8, 8):
            ok(rt.cudaGraphicsResourceSetMapFlags(image, flags) or enter(image))
            array = made(rt.cudaGraphicsSubResourceGetMappedArray, image, 0, 0)
            assert made(cuda.cuMemcpyAtoH_v2, array, None, four, kind=C.c_int).value == found
            ok(cuda.cuMemcpyHtoA_v2(array, None, C.byref(C.c_int(given)), four))
            assert (pointer(image), leave(image), read(address)) == (213, 0, left)
        assert enter(made(rt.cudaGraphicsGLRegisterImage, 2, 0x0DE1, 0)) == 801
        assert rt.cudaGraphicsGLRegisterImage(C.byref(image), 1, 0x806F, 0) == 801

        ok(rt.cudaGLRegisterBufferObject(1))
        assert made(rt.cudaGLMapBufferObject, 1).value == address.value
        assert [rt.cudaGLUnmapBufferObject(name) for name in (2, 1, 1)] == [400, 0, 211]
        assert (state("registered").value, state("mapped").value) == (3, 0)
        ok(rt.cudaDeviceReset())
        assert state("registered").value == 0
    """
    said = machine.script(script, PTXC_HIP_LIBRARY=library).stderr
    for part in ("finds no OpenGL context", "format HIP cannot describe", "layers, faces or depth"):
        assert part in said


def test_a_context_takes_its_handles_and_memory_with_it(machine):
    machine.script("""
        start()
        available = lambda: made(cuda.cuMemGetInfo_v2, C.byref(C.c_size_t()), kind=C.c_size_t).value
        def make():
            array = made(cuda.cuArrayCreate_v2, (C.c_int * 6)(2048, 0, 2048, 0, 0x20, 1))
            resource = (C.c_uint64 * 18)(0, array.value)
            return [
                (cuda.cuStreamDestroy_v2, made(cuda.cuStreamCreate, 0)),
                (cuda.cuEventDestroy_v2, made(cuda.cuEventCreate, 6)),
                (cuda.cuSurfObjectDestroy, made(cuda.cuSurfObjectCreate, resource)),
                (cuda.cuArrayDestroy, array),
                (cuda.cuMemFreeHost, made(cuda.cuMemAllocHost_v2, C.c_size_t(4))),
            ]
        kept, before = make(), available()
        context = made(cuda.cuCtxCreate_v2, 0, 0)
        gone = make()
        assert available() <= before - (16 << 20)
        ok(cuda.cuCtxDestroy_v2(context))
        assert available() > before - (16 << 20)
        assert [destroy(handle) for destroy, handle in gone] == [400, 400, 1, 400, 1]
        assert [destroy(handle) for destroy, handle in kept] == [0] * 5
    """)


def test_the_newest_calls_on_a_second_card(machine):
    script = """
        start()
        rt, four, pair = C.CDLL("libcudart.so.13"), C.c_size_t(4), C.c_int * 2
        count = lambda resource, index=0: resource[36 * index + 24]
        whole, parts, rest = (C.c_uint * 36)(), (C.c_uint * 72)(), (C.c_uint * 36)()
        ok(rt.cudaDeviceGetDevResource(1, whole, 1))
        assert count(whole) == attribute(16, 1) == 4
        groups = (C.c_uint * 32)(2)
        ok(rt.cudaDevSmResourceSplit(parts, 2, whole, rest, 0, groups))
        assert (count(parts), count(parts, 1), groups[16], rest[0]) == (2, 2, 2, 0)
        assert rt.cudaDevSmResourceSplit(parts, 1, whole, None, 0, (C.c_uint * 16)(6)) == 915
        description = made(rt.cudaDevResourceGenerateDesc, parts, 1)
        assert rt.cudaGreenCtxCreate(C.byref(C.c_void_p()), description, 0, 0) == 1
        green = made(rt.cudaGreenCtxCreate, description, 1, 0)
        assert made(rt.cudaExecutionCtxGetDevice, green, kind=C.c_int).value == 1
        stream = made(rt.cudaExecutionCtxStreamCreate, green, 0, 0)
        ok(rt.cudaStreamGetDevResource(stream, rest, 1))
        assert count(rest) == 2

        # The stream's card has the memory, and the other reaches it once it is let.
        memory, pool = made(rt.cudaMallocAsync, four, stream), made(rt.cudaDeviceGetMemPool, 1)
        number = C.c_int()
        ok(rt.cudaMemPoolGetAttribute(pool, 11, C.byref(number)))
        assert number.value == made(cuda.cuPointerGetAttribute, 9, memory, kind=C.c_int).value == 1
        access = lambda: made(rt.cudaMemPoolGetAccess, pool, pair(1, 0), kind=C.c_int).value
        assert access() == 0
        ok(rt.cudaMemPoolSetAccess(pool, (C.c_int * 3)(1, 0, 3), C.c_size_t(1)))
        five = C.byref(C.c_int(5))
        ok(rt.cudaMemcpyWithAttributesAsync(memory, five, four, (C.c_int * 6)(2), stream))
        ok(rt.cudaExecutionCtxSynchronize(green))
        assert (access(), read(memory)) == (3, 5)
        ok(cuda.cuCtxPushCurrent_v2(green))
        shared = made(cuda.cuEventCreate, 6)
        ok(cuda.cuEventRecord(shared, stream) or cuda.cuEventSynchronize(shared))
        ok(cuda.cuCtxPopCurrent_v2(None))
        module = load(HEADER + storing(7))
        ok(launch(module, "store", memory))
        assert read(memory) == 7
        assert [rt.cudaExecutionCtxDestroy(green) for _ in "12"] == [0, 709]
        assert rt.cudaExecutionCtxDestroy(made(rt.cudaDeviceGetExecutionCtx, 0)) == 1

        kernel, size = made(cuda.cuModuleGetFunction, module, b"store"), C.c_size_t()
        ok(cuda.cuFuncGetParamCount(kernel, C.byref(size)))
        config = (C.c_uint * 14)(1, 1, 1, 64, 1, 1)
        asked = lambda call, *rest: made(call, kernel, *rest, kind=C.c_int).value
        blocks = asked(cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor, 64, None)
        assert asked(cuda.cuOccupancyMaxActiveClusters, config) == blocks * attribute(16)
        assert size.value == asked(cuda.cuOccupancyMaxPotentialClusterSize, config) == 1

        page, descriptor = allocate(8192), C.c_int()
        export = lambda at: cuda.cuMemGetHandleForAddressRange(
            C.byref(descriptor), C.c_void_p(page.value + at), C.c_size_t(4096), 1, None)
        ok(cuda.cuMemsetD8_v2(page, 9, four))
        assert [export(at) for at in (8, 4096, 0)] == [1, 801, 0]
        assert os.pread(descriptor.value, 5, 0) == bytes([9, 9, 9, 9, 0])
    """
    cards = {"PTXC_SIM_ARCH": "gfx942,gfx1100", "CUDA_VISIBLE_DEVICES": "1,0"}
    assert "not confined" in machine.script(script, **cards).stderr
