"""Programs run under `ptxc trace`, over the stub and the simulator."""

import json
import re
import struct
import sys
from types import SimpleNamespace

import pytest

from ptxc.runtime.exports import implemented
from ptxc.trace import tracer
from ptxc.trace.dump import Dump, Missed
from tests.conformance.runner import is_simulated, library
from tests.runtime_stub import building as stub_programs
from tests.trace.building import built
from tests.trace.conftest import H200


@pytest.fixture
def trace(ptxc, tmp_path):
    def run(*words, options=("--capture=*",), **settings):
        folder = tmp_path / "my dump"
        done = ptxc("trace", "-o", folder, *options, "--", *words, **settings)
        dump, logs = Dump(folder), sorted(folder.glob("calls.*.log"))
        return SimpleNamespace(
            folder=folder,
            out=done.stdout,
            err=done.stderr,
            logs=logs,
            log="".join(path.read_text() for path in logs),
            missed=dump.missed,
            launches=[dump.launch(number) for number, _ in dump.kernels()],
        )

    return run


def filled(first, count=32):
    return struct.pack(f"<{count}I", *range(first, first + count))


def without_addresses(launch):
    """Buffers of 8 and 16 bytes hold pointers."""
    plain = [
        each
        for each in launch.memory
        if len(each.before) not in (8, 16) or each.variable == "weights"
    ]
    shape = launch.kernel, launch.grid, launch.block, launch.shared
    return (
        shape,
        len(launch.memory),
        sorted((each.variable, each.before, each.after) for each in plain),
    )


@pytest.mark.parametrize("program", ["pipeline", "pipeline.static"])
def test_the_stub_gives_the_capture_that_an_h200_gave(program, trace):
    result = trace(built(program))
    assert result.out == "0 101 6 1.59961 20 121\n"
    theirs = [Dump(H200).launch(number) for number in (1, 2, 3, 4)]
    assert [*map(without_addresses, result.launches)] == [*map(without_addresses, theirs)]
    (their_log,) = H200.glob("calls.*.log")

    def calls(log):
        return re.sub(r"(?m)^\d+|0x\w+|\{.*\}|modules/\w+", "", log)

    assert calls(result.log) == calls(their_log.read_text())


@pytest.mark.parametrize("way", ["linked", "dlsym", "cuGetProcAddress"])
def test_calls_are_logged_however_the_program_finds_them(trace, way):
    result = trace(built("driver"), way, "plain", options=())
    assert (result.out, result.launches) == ("38\n", [])
    out = re.search(
        r"cuMemAlloc_v2\(dptr=0x\w+, bytesize=128\) = CUDA_SUCCESS \*dptr=(\w+)\n", result.log
    )
    assert f'["fill" <<<(1,1,1), (32,1,1), 0>>> (0x7, {out[1]})] = CUDA_SUCCESS\n' in result.log
    saved = re.search(r"cuModuleLoadData\(.*\) \[(.*)\] = CUDA_SUCCESS", result.log)[1]
    assert ".entry fill(" in (result.folder / saved).read_text()


def test_python_with_ctypes_is_traced_and_finds_no_cuda_that_is_not_there(trace):
    script = (
        "import ctypes as c; assert not hasattr(c.CDLL(None), 'cuInit');"
        "old, new = c.CDLL('libcudart.so.11.0'), c.CDLL('libcudart.so.13'); v = c.c_int()\n"
        "for each in old, new: each.cudaRuntimeGetVersion(c.byref(v)); print(v.value // 1000)\n"
        "for each in old, new: each.cudaMemPrefetchAsync(0, 0, 0, 0, 0)"
    )
    result = trace(sys.executable, "-c", script)
    assert result.out == "11\n13\n"
    assert re.search(r"cudaMemPrefetchAsync\(.*dstDevice=.*\n.*Async\(.*location=", result.log)


def test_every_form_of_launch_is_captured_and_replays(trace, ptxc):
    result = trace(built("driver"), "cuGetProcAddress", "forms")
    packed, cooperative, configured, straddling = result.launches
    assert (packed.memory[0].before, packed.memory[0].after) == (bytes(128), filled(1))
    assert (cooperative.cooperative, cooperative.memory[0].after) == (True, filled(7))
    assert configured.memory[0].after == filled(9, 16) + filled(23, 16)
    assert filled(7) in straddling.memory[0].after
    assert ptxc("replay", result.folder).stdout.endswith(" 4 agreed\n")


def test_the_inputs_of_a_link_are_saved_and_replay_links_them(trace, ptxc):
    result = trace(built("driver"), "dlsym", "link")
    assert [len(each.ptx) for each in result.launches] == [2]
    assert r'name="a\x0a\"b"' in result.log
    assert ptxc("replay", result.folder).stdout.endswith(" 1 agreed\n")


@pytest.mark.parametrize("name", ["launches", "graphs", "textures", "versions.12"])
def test_a_program_prints_the_same_when_it_is_traced(trace, ptxc, name):
    program = stub_programs.built(name)
    result = trace(program)
    assert result.out == ptxc("run", "--", program).stdout
    assert not re.search(r"\?, ", result.log), "a function has no signature"
    if name == "textures":
        assert {each.reason for each in result.missed} == {"it uses textures or surfaces"}


def test_a_kernel_that_launches_others_is_not_captured(trace):
    """A replay has no stub to run its children, and would blame it."""
    result = trace(stub_programs.built("child_copies"))
    assert not result.launches
    assert {each.reason.split(",")[0] for each in result.missed} == {"it launches kernels"}


def test_a_graph_is_left_whole_and_its_launch_reported(trace):
    result = trace(built("driver"), "linked", "graph")
    assert result.out == "38\n"
    assert result.missed == [Missed("fill", "it is launched while a graph is being recorded", 1)]
    assert "1 launch of fill not captured" in result.err
    assert [each.memory[0].after for each in result.launches] == [filled(1)]


def test_threads_take_turns_and_skip_counts_matching_launches(trace):
    result = trace(built("driver"), "linked", "threads", options=["--capture=f*", "--skip=5"])
    assert [each.number for each in result.launches] == [*range(6, 21)]
    assert all(each.memory[0].after == filled(each.arguments[0][0]) for each in result.launches)
    assert all(re.match(r"\d+ (cu\w+\(|\.\.\. cu)", line) for line in result.log.splitlines())
    assert result.log.count(", skipped]") == 5


def test_each_process_has_a_log(trace):
    result = trace(built("driver"), "linked", "fork")
    assert [path.read_text().count("cuLaunchKernel(") for path in result.logs] == [1, 1]
    assert [each.number for each in result.launches] == [1, 2]


def test_failing_calls_are_logged_with_their_errors(trace):
    result = trace(built("driver"), "linked", "mistakes")
    saved = re.search(r"\[(\S+)\] = CUDA_ERROR_INVALID_PTX \(218\)", result.log)[1]
    assert (result.folder / saved).read_text() == "this is no PTX"
    assert "name=0) = CUDA_ERROR_INVALID_VALUE (1)" in result.log
    assert (result.launches, len(result.missed)) == ([], 2)


@pytest.mark.skipif(not is_simulated(), reason="ROCm ends the process")
def test_a_launch_that_faults_is_saved_and_the_program_still_hears_of_it(trace, ptxc):
    result = trace(built("driver"), "linked", "fault", status=3)
    assert result.out == "cuCtxSynchronize: 700\n"
    assert [each.failure for each in result.launches] == ["error 700"]
    assert "also failed when it was recorded" in ptxc("replay", result.folder, status=1).stdout


def test_the_limit_holds_and_says_what_it_left_out(trace):
    result = trace(built("pipeline"), options=["--capture=*", "--capture-limit=2K"])
    reasons = [each.reason for each in result.missed]
    assert reasons[0] == "it reaches more memory than --capture-limit allows"
    assert reasons[-1] == "the dump had reached --capture-limit"
    assert len(result.launches) + len(reasons) == 4
    files = [*result.folder.glob("data/*"), *result.folder.glob("launches/*")]
    assert sum(path.stat().st_size for path in files) <= 2048
    assert result.out == "0 101 6 1.59961 20 121\n"


def test_patterns_match_names_as_the_source_spells_them(trace):
    result = trace(built("pipeline"), options=["--capture=narrow<3>", "--capture=rev*"])
    assert [each.kernel for each in result.launches] == [
        "_Z7reversePP4Node",
        "_Z6narrowILi3EEv4View",
    ]


def test_an_installed_driver_is_used_as_it_is(trace):
    # The stub's library, found as any installed one would be, stands in for NVIDIA's.
    program = ["env", f"PTXC_HIP_LIBRARY={library()}", f"PTXC_PYTHON={sys.executable}"]
    program += [
        "sh",
        "-c",
        'test -z "$LD_AUDIT" && exec "$@"',
        "sh",
        built("driver"),
        "dlsym",
        "plain",
    ]
    folder = str(stub_programs.stub() / "lib")
    options = ["--capture=absent", *([] if is_simulated() else ["--driver=nvidia"])]
    result = trace(*program, options=options, PTXC_HIP_LIBRARY="", LD_LIBRARY_PATH=folder)
    assert "traced over the installed libcuda" in result.err
    assert "no launch matched absent" in result.err
    assert "cuLaunchKernel(" in result.log


def test_a_signal_is_reported_and_the_dump_is_finished(trace):
    result = trace("sh", "-c", "kill -TERM $PPID; exec sleep 60", status=143)
    assert "ended by a signal: Terminated" in result.err
    assert "made no CUDA call" in result.err
    assert json.loads((result.folder / "trace.json").read_text())["format"] == 1


def test_nothing_is_overwritten_and_nothing_is_left_by_a_bad_command(ptxc, tmp_path):
    assert (
        "cannot run" in ptxc("trace", "-o", tmp_path / "a", "--", tmp_path / "b", status=127).stderr
    )
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "trace.json").write_text("mine")
    assert "is not empty" in ptxc("trace", "-o", tmp_path, "--", "true", status=1).stderr
    assert (tmp_path / "trace.json").read_text() == "mine"


def test_the_tracer_builds_without_warnings(tmp_path):
    tracer.build(tmp_path / "out", ["cc"], ["-Werror", "-O0"])
    assert (tmp_path / "out" / tracer.LIBRARY).exists()


def test_every_function_that_the_stub_implements_has_a_signature():
    known = {name for name, _, _, parameters in tracer.rows() if parameters is not None}
    assert (implemented()["libcuda"] | implemented()["libcudart"]) - known == set()


def test_a_cache_folder_with_a_space_is_preloaded_by_name(tmp_path):
    changes = tracer.preloading(tmp_path / "a b" / "t.so", {"LD_PRELOAD": "mine.so"})
    assert changes == {"LD_LIBRARY_PATH": f"{tmp_path}/a b", "LD_PRELOAD": "t.so:mine.so"}
