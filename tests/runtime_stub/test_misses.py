"""What the stub does when the store lacks something, or has it wrong."""

import os
import re
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ptxc.store import BASE, Store, kernel_part
from tests.binaries import samples as s
from tests.runtime_stub.building import built

RESULT = "bumped_total() = 107\n"
FAILURE = "bumped_total() = -1\n"


def executable(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_only_the_launched_kernels_are_compiled_and_they_share_variables(machine):
    script = f"""
        start()
        module = made(cuda.cuModuleLoad, {bytes(built("kernels.ptx"))!r})
        total, out = made(cuda.cuModuleGetGlobal_v2, None, module, b"total"), allocate()
        ok(launch(module, "bump"))
        ok(cuda.cuMemsetD32_v2(total, read(total) + 1000, C.c_size_t(1)))
        ok(launch(module, "bump"))
        ok(launch(module, "accumulate", out, C.c_short(0), C.c_int64(0)))
        print(read(out), read(total))
    """
    first = machine.script(script)
    assert first.stdout == "1207 1207\n"
    assert first.stderr.count("the store lacks") == 1
    store = Store(machine.store)
    (entry,) = store.entries()
    assert set(store.parts(entry)) == {BASE, kernel_part("bump"), kernel_part("accumulate")}
    second = machine.script(script, jit=False)
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_a_terminal_shows_progress_after_the_cursor_and_then_loses_it(machine):
    script = f"""
        import os
        screen, terminal = os.openpty()
        os.dup2(terminal, 2)
        start()
        module = made(cuda.cuModuleLoad, {bytes(built("kernels.ptx"))!r})
        ok(launch(module, "bump"))
        os.write(2, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(screen, 4096)
        print(shown.decode())
    """
    shown = machine.script(script, TERM="xterm").stdout
    notes = re.findall(r"\x1b7[^\n]*?(\d+) done in \d+ s[^\n]*?\x1b8\x1b\[K", shown)
    assert notes == ["0", "1"]  # the module's variables, and its kernel
    assert shown.count("\x1b7") == 2


def test_a_files_modules_without_ptx_get_one_message(machine):
    modules = [s.fatbin(s.machine_code(target)) for target in (80, 86)]
    done = machine.script(f"""
        start()
        print(*(cuda.cuModuleLoadData(C.byref(C.c_void_p()), each) for each in {modules!r}))
    """)
    assert done.stdout == "209 209\n"
    assert done.stderr.count("ptxc: ") == done.stderr.count("and no PTX") == 1


def test_without_jit_the_printed_command_is_the_way_out(machine, tmp_path):
    machine.store = tmp_path / "it's a store"
    done = machine.run(built("shared_user"), jit=False, cc=86)
    assert done.stdout == FAILURE
    assert not machine.store.exists()
    program, *words = shlex.split(done.stderr.split("help: run ")[1].splitlines()[0])
    assert (program, words[:2]) == ("ptxc", ["precompile", str(built("libkernels.so"))])
    assert machine.ptxc(*words).returncode == 0
    assert machine.run(built("shared_user"), jit=False, cc=86).stdout == RESULT


def test_a_store_for_another_gpu_is_named_and_a_generic_one_serves(machine):
    machine.precompile(built("libkernels.so"), "--arch", "gfx942:xnack+", arch="gfx11-generic")
    assert machine.run(built("shared_user"), jit=False).stdout == RESULT
    done = machine.run(built("shared_user"), jit=False, PTXC_SIM_ARCH="gfx942")
    assert done.stdout == FAILURE
    others = re.search(r"for another GPU or compute capability \((.*)\)", done.stderr)[1]
    assert set(others.split(", ")) == {"gfx11-generic", "gfx942:xnack+"}
    assert "--arch gfx942 " in done.stderr


@pytest.mark.parametrize("pattern", ["objects/*", "modules/*/*/*.manifest"])
def test_a_damaged_entry_is_rebuilt_and_never_loaded(pattern, machine):
    machine.precompile(built("libkernels.so"))
    (path,) = machine.store.glob(pattern)
    data = bytearray(path.read_bytes())
    data[-20] ^= 1
    path.write_bytes(data)
    done = machine.run(built("shared_user"), jit=False)
    assert done.stdout == FAILURE
    assert f"{path} is damaged" in done.stderr
    assert machine.run(built("shared_user")).stdout == RESULT


def test_the_forced_schedule_has_entries_of_its_own(machine):
    forced = {"PTXC_COOPERATIVE": "always"}
    machine.precompile(built("libkernels.so"))
    done = machine.run(built("shared_user"), jit=False, **forced)
    assert done.stdout == FAILURE
    assert "--cooperative=always" in done.stderr
    shutil.rmtree(machine.store / "modules")
    assert machine.run(built("shared_user"), **forced).stdout == RESULT
    assert [entry.always_cooperative for entry in Store(machine.store).entries()] == [True]
    assert machine.run(built("shared_user"), jit=False, **forced).stdout == RESULT
    assert machine.run(built("shared_user"), jit=False).stdout == FAILURE


def test_a_misspelt_schedule_is_an_error(machine):
    message = "PTXC_COOPERATIVE is 'yes'; it must be auto or always"
    done = machine.run(built("shared_user"), PTXC_COOPERATIVE="yes")
    assert (done.stdout, message in done.stderr) == (FAILURE, True)
    done = machine.ptxc("run", "true", PTXC_COOPERATIVE="yes")
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_newer_store_is_refused(machine):
    machine.store.mkdir()
    (machine.store / "format").write_text("ptxc store 2\n")
    done = machine.run(built("shared_user"))
    assert done.stdout == FAILURE
    assert "has format 2" in done.stderr


@pytest.mark.parametrize("below", ["", "not/yet/made"])
def test_a_miss_in_a_read_only_store_is_kept_in_the_cache_folder(below, machine, tmp_path):
    machine.store.mkdir(mode=0o555)
    machine.store /= below
    # Root could write there all the same.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for jit in (True, False):
        done = machine.run(
            *unprivileged, built("shared_user"), jit=jit, XDG_CACHE_HOME=tmp_path / "cache"
        )
        assert done.stdout == RESULT
    assert Store(tmp_path / "cache" / "ptxc" / "store").entries()


def test_ptxc_starts_without_the_programs_settings_and_its_failure_is_shown_once(machine, tmp_path):
    log = tmp_path / "log"
    python = executable(tmp_path / "python", f"env >> {log}; echo 'the disk is full' >&2; exit 1")
    done = machine.script(
        f"""
        os.environ.update(PYTHONHOME="/nowhere", LD_PRELOAD="libnothing.so", KEPT="yes")
        library = C.CDLL({str(built("libkernels.so"))!r})
        assert [library.bumped_total() for _ in range(3)] == [-1] * 3
        """,
        PTXC_PYTHON=python,
    )
    assert done.stderr.count("the disk is full") == 1
    seen = log.read_text().splitlines()
    assert not [line for line in seen if line.startswith(("LD_", "PYTHON"))]
    assert seen.count("KEPT=yes") == 2  # for the kernel and for the variable, not for each call


def test_a_miss_is_filled_with_the_standard_streams_closed(machine):
    machine.script("""
        start()
        os.closerange(0, 3)
        os._exit(stored(load(HEADER + storing(5))) != 5)
    """)


def test_eight_processes_that_miss_together_compile_once(machine, tmp_path):
    # Each run of ptxc notes what it stores.
    log = tmp_path / "log"
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "def note(event, arguments):\n"
        "    if event == 'os.rename' and str(arguments[1]).endswith('.manifest'):\n"
        f"        print(arguments[1], file=open({str(log)!r}, 'a'), flush=True)\n"
        "sys.addaudithook(note)\n"
    )
    python = executable(tmp_path / "python", f'PYTHONPATH={tmp_path} exec {sys.executable} "$@"')
    program = built("shared_user")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: machine.run(program, PTXC_PYTHON=python), range(8)))
    assert [run.stdout for run in runs] == [RESULT] * 8
    assert sum("the store lacks" in run.stderr for run in runs) > 1
    written = log.read_text().splitlines()
    assert len(written) == len(set(written)) == 2  # the variables, and the kernel


def test_a_block_gets_the_variant_that_suits_its_size(machine, tmp_path):
    # Two hundred values stay alive, which is more than a block of 1,024 has registers for.
    done = machine.script(
        r"""
        loads = "".join(f"ld.volatile.global.u32 v{i}, [p+{4 * i}];" for i in range(200))
        stores = "".join(f"st.volatile.u32 [p+{4 * i + 800}], v{199 - i};" for i in range(200))
        start()
        module = load(HEADER + ".entry big(.param .u64 to) { .reg .u64 p; .reg .u32 v<200>, t;"
            "ld.param.u64 p, [to]; mov.u32 t, %tid.x; mad.wide.u32 p, t, 1600, p;"
            + loads + stores + "ret; }")
        for threads in (256, 257):
            out = allocate(1600 * threads)
            ok(cuda.cuMemsetD32_v2(out, threads, C.c_size_t(200)))
            ok(launch(module, "big", out, threads=threads))
            print(read(C.c_void_p(out.value + 800)))
        """,
        PTXC_SIM_STATS=tmp_path / "launches",
        PTXC_SIM_ARCH="gfx942",
    )
    assert done.stdout == "256\n257\n"
    kernels = [line.split('"')[3] for line in (tmp_path / "launches").read_text().splitlines()]
    assert [name for name in kernels if not name.startswith("__amd_")] == ["big.small", "big"]
