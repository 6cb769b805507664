"""What differs between releases of HIP, and between machines, does not reach the program."""

import pytest

from tests.runtime_stub.building import built

BARE = "pcie-atomics,hmm,large-bar"
HEADER = ".version 7.8\n.target sm_75\n.address_size 64\n"
FORMAT = "%d [%*s] [%.*s] [%-9.2s] [%*d] [%s]\n"
LONG = "more than the fifty-six bytes that one hostcall carries at a time"


def _text(name, text):
    return f".global .b8 {name}[] = {{{', '.join(map(str, text.encode()))}, 0}};\n"


SERVICES = f"""{HEADER}
.extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 arguments);
.extern .func (.param .b64 block) malloc(.param .b64 size);
{_text("format", FORMAT)}{_text("text", LONG)}
.entry say(.param .u32 width) {{
  .local .align 8 .b8 list[56]; .reg .b64 f, l, t; .reg .b32 w, n;
  ld.param.u32 w, [width]; mov.u32 n, %ctaid.x; cvta.global.u64 t, text;
  st.local.v2.u32 [list], {{n, w}}; st.local.u64 [list+8], t;
  st.local.u32 [list+16], w; st.local.u64 [list+24], t; st.local.u64 [list+32], t;
  st.local.v2.u32 [list+40], {{w, n}}; st.local.u64 [list+48], t;
  cvta.global.u64 f, format; cvta.local.u64 l, list;
  {{ .param .b64 a; .param .b64 b; .param .b32 r;
     st.param.b64 [a], f; st.param.b64 [b], l; call (r), vprintf, (a, b); }}
  ret; }}
.entry allocate(.param .u64 to) {{
  .reg .b64 p, block; .reg .b32 got; .reg .pred null;
  {{ .param .b64 a; .param .b64 r;
     st.param.b64 [a], 16; call (r), malloc, (a); ld.param.b64 block, [r]; }}
  setp.eq.u64 null, block, 0; selp.u32 got, 2, 1, null;
  ld.param.u64 p, [to]; st.u32 [p], got; ret; }}
"""

# Each call keeps 512 bytes. The result is the sum of the numbers up to the depth.
RECURSION = f"""{HEADER}
.func (.reg .u32 sum) descend(.reg .u32 depth) {{
  .local .align 4 .b8 kept[512]; .reg .u64 at; .reg .u32 index, less; .reg .pred end;
  and.b32 index, depth, 127; mov.u64 at, kept; mad.wide.u32 at, index, 4, at;
  st.volatile.local.u32 [at], depth;
  mov.u32 sum, 0; setp.eq.u32 end, depth, 0; @end ret;
  sub.u32 less, depth, 1; call (sum), descend, (less);
  ld.volatile.local.u32 index, [at]; add.u32 sum, sum, index; ret; }}
.entry recurse(.param .u64 to, .param .u32 depth) {{
  .reg .u64 p; .reg .u32 d, sum;
  ld.param.u32 d, [depth]; call (sum), descend, (d); ld.param.u64 p, [to]; st.u32 [p], sum; ret; }}
"""


@pytest.fixture
def hip_major(machine):
    return int(machine.environment["PTXC_HIP_LIBRARY"].rpartition(".")[2])


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return tmp_path_factory.mktemp("services")


def _line(block, width):
    """Python's formatting is C's, but for a negative precision, which in C is none."""
    precision = len(LONG) if width < 0 else width
    return FORMAT % (block, width, LONG, precision, LONG, LONG, width, block, LONG)


@pytest.mark.parametrize("without", ["", BARE])
def test_printf_and_malloc(without, machine, services):
    machine.store = services
    done = machine.script(
        f"""
        start()
        module = load({SERVICES!r})
        for width in (3, 80, -80):
            ok(launch(module, "say", C.c_int(width)))
        os.write(1, b"%d" % stored(module, "allocate"))""",
        PTXC_SIM_WITHOUT=without,
    )
    assert done.stdout == _line(0, 3) + _line(0, 80) + _line(0, -80) + ("2" if without else "1")
    assert ("ROCm's heap needs PCIe atomics" in done.stderr) == bool(without)


def test_without_atomics_too_much_output_loses_whole_lines_and_says_so(machine, services):
    machine.store = services
    done = machine.script(
        f"""
        start()
        ok(cuda.cuCtxSetLimit(1, C.c_size_t(4096)))
        module = load({SERVICES!r})
        ok(launch(module, "say", C.c_int(70), blocks=50, threads=32))
        ok(cuda.cuCtxSynchronize())
        ok(launch(module, "say", C.c_int(3)))
        ok(cuda.cuCtxSynchronize())""",
        PTXC_SIM_WITHOUT=BARE,
    )
    *lines, last = done.stdout.splitlines(keepends=True)
    assert 0 < len(lines) < 50 * 32
    assert set(lines) <= {_line(block, 70) for block in range(50)}
    assert last == _line(0, 3)
    assert "the oldest output is lost" in done.stderr


def test_a_stack_is_never_cut_short(machine, hip_major):
    done = machine.script(f"""
        start()
        module, out = load({RECURSION!r}), allocate()
        for limit in (64 << 10, 500 << 10):
            ok(cuda.cuCtxSetLimit(0, C.c_size_t(limit)))
            print(launch(module, "recurse", out, C.c_int(100)), read(out))""")
    if hip_major == 6:
        assert done.stdout == "701 0\n701 0\n"
        assert "kernel recurse recurses" in done.stderr
        assert "HIP 6 would give it 16384" in done.stderr
    else:
        assert done.stdout == "0 5050\n701 5050\n"
        assert "HIP refuses so much" in done.stderr


def test_nothing_runs_or_waits_behind_a_fault(machine):
    done = machine.script(f"""
        import threading
        start()
        module, gate = load({HEADER + ".entry fail() { trap; }"!r}), threading.Event()
        called = []
        hold = C.CFUNCTYPE(None, C.c_void_p)(lambda _: gate.wait())
        plain = C.CFUNCTYPE(None, C.c_void_p)(called.append)
        ok(cuda.cuLaunchHostFunc(None, hold, None))
        ok(launch(module, "fail"))
        ok(cuda.cuLaunchHostFunc(None, plain, None))
        threading.Timer(0.2, gate.set).start()
        while not launch(module, "fail"):  # it fills the queue, and then waits for room
            pass
        print(cuda.cuCtxSynchronize(), cuda.cuDevicePrimaryCtxReset_v2(0), called)""")
    assert done.stdout == "719 0 []\n"


def test_generic_code_loads(machine, nvidia_output):
    machine.precompile(built("hello"), arch="gfx11-generic")
    for without in ("", BARE):
        done = machine.run(built("hello"), jit=False, PTXC_SIM_WITHOUT=without)
        assert (done.stdout, done.stderr) == (nvidia_output["hello"], "")


def test_the_legacy_stream_takes_no_work_beside_a_capture(machine):
    """As on an H200. HIP would run it outside the graph."""
    done = machine.script("""
        start()
        module, out, stream = load(HEADER + storing(5)), allocate(), made(cuda.cuStreamCreate, 0)
        for work in (
            lambda: launch(module, "store", out),
            lambda: cuda.cuMemsetD8Async(out, 1, C.c_size_t(4), None),
        ):
            ok(cuda.cuStreamBeginCapture_v2(stream, 2))
            print(work(), cuda.cuStreamEndCapture(stream, C.byref(C.c_void_p())), read(out))""")
    assert done.stdout == "906 901 0\n" * 2


def test_virtual_memory_in_pieces_of_several_sizes(machine):
    machine.script("""
        import struct
        start()
        page, size, none = 2 << 20, C.c_size_t, C.c_uint64(0)
        kind, access = struct.pack("4i16x", 1, 0, 1, 0), struct.pack("3i", 1, 0, 3)
        base = made(cuda.cuMemAddressReserve, size(64 * page), none, none, none).value
        def at(pages, less=0): return C.c_void_p(base + pages * page - less)
        def allow(first, pages):
            return cuda.cuMemSetAccess(at(first), size(pages * page), access, size(1))
        def free(): return made(cuda.cuMemGetInfo_v2, C.byref(size()), kind=size).value // page
        for first, pages in ((1, 2), (3, 1), (4, 40), (0, 1)):
            piece = made(cuda.cuMemCreate, size(pages * page), kind, none)
            ok(cuda.cuMemMap(at(first), size(pages * page), none, piece, none))
            ok(cuda.cuMemRelease(piece))
            ok(allow(first, pages))
        ok(cuda.cuMemsetD32_v2(at(4, less=4), 7, size(2)))
        ok(cuda.cuDevicePrimaryCtxReset_v2(0))
        assert (read(at(4, less=4)), read(at(4))) == (7, 7)
        assert (allow(4, 41), cuda.cuMemUnmap(at(1), size(page))) == (1, 1)
        before = free()
        ok(cuda.cuMemUnmap(at(0), size(44 * page)))
        assert free() - before >= 43""")


def test_a_long_half_precision_sum_loses_no_term(machine):
    """Rounded after each term, it would stop growing at 2,048. These are an H200's results."""
    done = machine.script(
        """
        import struct
        start()
        blas = C.CDLL("libcublas.so.13")
        handle, terms = made(blas.cublasCreate_v2), 3072
        ones, out = allocate(2 * terms), allocate()
        ok(cuda.cuMemsetD16_v2(ones, 0x3C00, C.c_size_t(terms)))
        for scalars in ((1, 0), (-0.5, 0.25), (2**-24, 0), (float("inf"), 0)):
            alpha, beta = (struct.pack("e", each) for each in scalars)
            shape = (handle, 0, 0, 1, 1, terms)
            ok(blas.cublasHgemm(*shape, alpha, ones, 1, ones, terms, beta, out, 1))
            print(*struct.unpack("e", struct.pack("H", read(out))))""",
        PTXC_SIM_ARCH="gfx942",
    )
    assert done.stdout.split() == ["3072.0", "-768.0", str(3072 * 2**-24), "inf"]


def test_waiting_copies_and_fills_for_per_thread_streams_leave_the_legacy_one_alone(machine):
    """A blocking stream's capture shows it, since it forbids any work in the legacy stream."""
    done = machine.script("""
        start()
        runtime, out, got = C.CDLL("libcudart.so.13"), allocate(8), (C.c_int * 2)()
        stream, size = made(cuda.cuStreamCreate, 0), C.c_size_t(8)
        ok(cuda.cuStreamBeginCapture_v2(stream, 2))
        ok(runtime.cudaMemset_ptds(out, 1, size))
        ok(cuda.cuMemsetD32_v2_ptds(out, 7, C.c_size_t(1)))
        ok(runtime.cudaMemcpy_ptds(got, out, size, 2))
        print(*map(hex, got))
        ok(runtime.cudaMemcpy2D_ptds(got, size, out, size, size, C.c_size_t(1), 2))
        print(cuda.cuMemcpyDtoH_v2(got, out, size))
    """)
    assert done.stdout == "0x7 0x1010101\n906\n"


def test_threads_destroy_their_streams_while_others_use_the_legacy_one(machine):
    """HIP 7 alone reads a stream that is freed, in most runs."""
    done = machine.script("""
        from concurrent.futures import ThreadPoolExecutor
        context, module = start(), load(HEADER + storing(5))
        def work(_):
            ok(cuda.cuCtxSetCurrent(context))
            out, stream = allocate(), made(cuda.cuStreamCreate, 0)
            ok(launch(module, "store", out, stream=stream))
            return read(out), cuda.cuStreamDestroy_v2(stream)
        with ThreadPoolExecutor(6) as pool:
            print(set(pool.map(work, range(120))))
    """)
    assert done.stdout == "{(5, 0)}\n"
