"""What the output of cuDNN's test programs does not show: what ran, and what was planned."""

import json

from tests.runtime_stub.building import built
from tests.runtime_stub.conftest import machine, nvidia_output, stub

__all__ = ["machine", "nvidia_output", "stub"]

REPEATED = """
    start()
    dnn = C.CDLL("libcudnn.so.9")
    handle, x = made(dnn.cudnnCreate), made(dnn.cudnnCreateTensorDescriptor)
    w, conv = made(dnn.cudnnCreateFilterDescriptor), made(dnn.cudnnCreateConvolutionDescriptor)
    ok(dnn.cudnnSetTensor4dDescriptor(x, 0, 0, 2, 4, 3, 3))
    ok(dnn.cudnnSetFilter4dDescriptor(w, 0, 0, 4, 4, 1, 1))
    ok(dnn.cudnnSetConvolution2dDescriptor(conv, 0, 0, 1, 1, 1, 1, 1, 0))
    inputs = C.byref(C.c_float(1)), x, allocate(288), w, allocate(64), conv
    result = C.byref(C.c_float(0)), x, allocate(288)
    for _ in range(3):
        ok(dnn.cudnnConvolutionForward(handle, *inputs, 0, None, C.c_size_t(), *result))
"""


def kernels(path):
    return {json.loads(line)["kernel"] for line in path.read_text().splitlines()}


def test_a_repeated_convolution_is_planned_once(machine):
    log = machine.script(REPEATED, MIOPEN_ENABLE_LOGGING=1).stderr
    calls = ("GetSolution(", "CompileSolution(", "Immediate(")
    assert [log.count(f"miopenConvolutionForward{each}") for each in calls] == [1, 1, 3]


def test_plain_layers_run_on_miopen(machine, tmp_path):
    stats = tmp_path / "stats"
    assert machine.run(built("dnn_layers"), PTXC_SIM_STATS=stats).returncode == 0
    for part in ("FwdTrain", "FwdInfer", "NormBwd", "SoftmaxForward", "SoftmaxBack", "Pooling"):
        assert any(part in name for name in kernels(stats)), part


def test_no_convolution_in_miopens_types_takes_the_slow_kernel(machine):
    done = machine.run(built("dnn_convolution"))
    assert done.returncode == 0
    assert "slow" not in done.stderr


def test_without_the_libraries_the_results_are_the_same(machine, nvidia_output, tmp_path):
    missing = dict.fromkeys(["PTXC_MIOPEN_LIBRARY", "PTXC_HIPBLAS_LIBRARY"], tmp_path / "none")
    for name in ("dnn_convolution", "dnn_graph", "dnn_layers", "dnn_recurrent"):
        done = machine.run(built(name), **missing)
        assert done.stdout == nvidia_output[name]
        assert done.stderr.count("cuDNN's calls take slow kernels") == 1


def test_cudnn_8s_recurrent_calls_give_what_9s_do(machine, nvidia_output):
    assert machine.run(built("dnn_recurrent.8")).stdout == nvidia_output["dnn_recurrent"]
