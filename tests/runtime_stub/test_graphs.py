"""Graphs, where no recording can tell: several cards, and calls newer than the recorded driver."""

import ptxc

ADDING = """.version 7.8
.target sm_75
.address_size 64
.visible .entry add(.param .u64 to, .param .u32 amount) {
    .reg .u64 p; .reg .u32 n; ld.param.u64 p, [to]; ld.param.u32 n, [amount]; red.add.u32 [p], n;
}"""
START = f"""
        start()
        out, module, stream = allocate(), load({ADDING!r}), made(cuda.cuStreamCreate, 0)

        def add(amount, module=module, stream=stream, out=out):
            return launch(module, "add", out, C.c_int(amount), stream=stream)

        def nodes(graph):
            found, count = (C.c_void_p * 32)(), C.c_size_t(32)
            ok(cuda.cuGraphGetNodes(graph, found, C.byref(count)))
            return [C.c_void_p(each) for each in found[: count.value]]

        def answer(function, subject, kind=C.c_uint):
            result = kind()
            ok(function(subject, C.byref(result)))
            return result
"""


def test_a_recapture_changes_the_nodes_that_differ_and_refuses_another_shape(machine):
    machine.script(f"""{START}
        graph, told = captured(stream, lambda: (add(1), add(10))), []
        kind = C.CFUNCTYPE(C.c_int, *[C.c_void_p] * 4, C.c_int)
        tell = kind(lambda data, node, was, now, status: told.append((data, node, status)) or 0)
        runtime, callback = C.CDLL("libcudart.so.13"), (C.c_void_p * 2)(C.cast(tell, C.c_void_p), 5)
        ok(runtime.cudaStreamBeginRecaptureToGraph(stream, 0, graph, callback))
        callback[1] = 0
        ok(add(1) or add(200) or cuda.cuStreamEndCapture(stream, None))
        assert told == [(5, nodes(graph)[1].value, 0)]
        ok(cuda.cuGraphLaunch(instantiate(graph), stream))
        assert read(out) == 201
        ok(cuda.cuStreamBeginRecaptureToGraph(stream, 0, graph, None, None))
        assert (add(1), cuda.cuMemsetD8Async(out, 0, C.c_size_t(4), stream)) == (0, 918)
        assert cuda.cuStreamEndCapture(stream, None) == 918

        # A node's numbers, and its parameters in the general form.
        graph = captured(stream, lambda: (add(1), add(10)))
        node, number = nodes(graph)[1], answer(cuda.cuGraphGetId, graph).value
        assert answer(cuda.cuGraphNodeGetLocalId, node).value == 1
        assert answer(cuda.cuGraphNodeGetToolsId, node, C.c_uint64).value == number << 32 | 1
        assert answer(cuda.cuGraphNodeGetContainingGraph, node, C.c_void_p).value == graph.value
        assert answer(cuda.cuGraphExecGetId, instantiate(graph)).value != number
        described = answer(runtime.cudaGraphNodeGetParams, node, C.c_uint64 * 32)
        ok(runtime.cudaGraphAddNode(C.byref(C.c_void_p()), graph, None, None, 0, described))
        ok(cuda.cuGraphLaunch(instantiate(graph), stream))
        assert read(out) == 222

        # Earlier runtimes have other parameters under the same names.
        for soname in ("libcudart.so.11.0", "libcudart.so.12"):
            old, count = C.CDLL(soname), C.c_size_t()
            ok(old.cudaGraphGetEdges(graph, None, None, C.byref(count)))
            ok(old.cudaGraphAddDependencies(graph, C.byref(node), C.byref(nodes(graph)[2]), 1))
            ok(old.cudaGraphRemoveDependencies(graph, C.byref(node), C.byref(nodes(graph)[2]), 1))
            assert count.value == 1
        fill = (C.c_uint64 * 32)(2, 0, out.value, 0, 4 << 32 | 9, 1, 1)
        graph = made(cuda.cuGraphCreate, 0)
        ok(old.cudaGraphAddNode(C.byref(C.c_void_p()), graph, None, 0, fill))

        # So has a batch of copies, and a reduction is newer too.
        other = allocate()
        ends = [C.c_uint64(each) for each in (other.value, out.value, 4)]
        copies = (C.c_uint64 * 32)(14, 0, 1, *map(C.addressof, ends))
        made(cuda.cuGraphAddNode, graph, C.byref(nodes(graph)[0]), 1, copies)
        ok(cuda.cuGraphLaunch(instantiate(graph), stream))
        ok(cuda.cuStreamBatchMemOp_v2(stream, 1, (C.c_uint64 * 6)(8, 14 << 32, other.value, 3), 0))
        assert (read(out), read(other)) == (9, 12)
    """)


def test_each_node_runs_on_its_own_card_and_a_bare_code_objects_keeps_its_arguments(machine):
    machine.script(
        f"""{START}
        bare = load({bytes(ptxc.compile(ADDING, "gfx1100"))!r})
        here = captured(stream, lambda: [ok(add(1, bare)) for _ in range(10)])
        start(1)
        far, far_stream = allocate(), made(cuda.cuStreamCreate, 0)
        far_module = load({ADDING!r})
        there = captured(far_stream, lambda: (
            ok(cuda.cuMemcpyAsync(far, out, C.c_size_t(4), far_stream)),
            ok(add(1000, far_module, far_stream, far)),
        ))
        made(cuda.cuGraphAddChildGraphNode, here, C.byref(nodes(here)[-1]), 1, there)
        executable = instantiate(here)
        ok(cuda.cuGraphDestroy(here) or cuda.cuGraphDestroy(there))
        for each in (stream, stream, far_stream, stream):
            ok(cuda.cuGraphLaunch(executable, each))
        ok(cuda.cuStreamSynchronize(stream) or cuda.cuStreamDestroy_v2(stream))
        ok(cuda.cuGraphExecDestroy(executable))
        assert (read(out), read(far)) == (40, 1040)
        """,
        PTXC_SIM_ARCH="gfx1100,gfx942",
    )
