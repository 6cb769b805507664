"""Launches with more shared memory than the card has."""

import json
import shlex

import pytest

from tests.runtime_stub.building import built
from tests.simulator.real_hip import OWN_HIP

HEADER = ".version 7.8\n.target sm_75\n.address_size 64\n"
SLOWER = "the rest in device memory"
# Stores the launch's number in the last word of its dynamic shared memory, and reads it back.
LAST_WORD = """
.extern .shared .align 4 .b8 words[];
.global .u32 count;
.entry last(.param .u64 to) {
    .reg .u32 at, size, n; .reg .u64 p;
    mov.u32 at, words; mov.u32 size, %dynamic_smem_size; add.u32 at, at, size;
    atom.global.add.u32 n, [count], 1; st.volatile.shared.u32 [at+-4], n;
    BODY
    ld.volatile.shared.u32 n, [at+-4]; add.u32 n, n, size;
    ld.param.u64 p, [to]; st.global.u32 [p], n; ret;
}
"""
PRINTING = """
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
.global .b8 format[4] = {37, 115, 10, 0};
"""
LETTERS = """{
    .reg .u32 i, letter, place; .reg .u64 text, list; .reg .pred more;
    mov.u32 i, 0; mov.u32 place, words;
NEXT:
    rem.u32 letter, i, 26; add.u32 letter, letter, 97; st.shared.u8 [place+65336], letter;
    add.u32 i, i, 1; add.u32 place, place, 1; setp.lt.u32 more, i, 299; @more bra NEXT;
    st.shared.u8 [place+65336], 0;
    cvta.shared.u64 text, words+65336; st.shared.u64 [words+70000], text;
    cvta.shared.u64 list, words+70000; cvta.global.u64 text, format;
    call (i), vprintf, (text, list);
}"""
PRELUDE = """
        start()
        module = made(cuda.cuModuleLoad, b"k.ptx")
        kernel, out = made(cuda.cuModuleGetFunction, module, b"last"), allocate()
        def run(size, blocks=1):
            error = cuda.cuFuncSetAttribute(kernel, 8, size)
            arguments = (C.c_void_p * 1)(C.addressof(out))
            shape = (blocks, 1, 1, 1, 1, 1, size)
            error = error or cuda.cuLaunchKernel(kernel, *shape, None, arguments, None)
            return -error if error else read(out) - size
"""


@pytest.fixture
def launches(machine, tmp_path):
    """What an expression gives beside `run(size)`, and what the stub said."""
    (tmp_path / "k.ptx").write_text(HEADER + LAST_WORD.replace("BODY", ""))

    def run(expression, **options):
        done = machine.script(f"{PRELUDE}\n        print({expression})", cwd=tmp_path, **options)
        return done.stdout.strip(), done.stderr

    return run


def test_static_shared_memory_needs_no_flag(machine, nvidia_output):
    machine.precompile(built("large_static"))
    done = machine.run(built("large_static"), jit=False)
    assert done.stdout == nvidia_output["large_static"]
    assert done.stderr.count("ptxc:") == done.stderr.count(SLOWER) == 1


def test_the_limit_is_nvidias_at_the_compute_capability(launches):
    printed, said = launches("run(64 << 10), run(99 << 10), run(100 << 10), run(4)")
    assert printed == "0 1 -1 2"
    assert said.count(SLOWER) == 1
    assert "the most at compute capability 8.9 is 101376" in said
    assert launches("run(163 << 10), run(164 << 10)", cc=80)[0] == "0 -1"
    assert launches("run(64 << 10), run(65 << 10)", cc=75)[0] == "0 -1"


def test_a_launch_that_fits_needs_no_variant(launches, machine):
    printed, said = launches("run(99 << 10)", PTXC_SIM_ARCH="gfx950", **OWN_HIP)
    assert (printed, SLOWER in said) == ("0", False)
    assert len(list(machine.store.glob("modules/*/*/*.manifest"))) == 1


def test_a_huge_grid_takes_no_more_device_memory(launches):
    free = "made(cuda.cuMemGetInfo_v2, C.byref(C.c_size_t()), kind=C.c_size_t).value"
    printed, _ = launches(f"{free} - (run(99 << 10, 2000), {free})[1], run(99 << 10)")
    taken, count = map(int, printed.split())
    assert (0 < taken < 1 << 20, count) == (True, 2000)


def test_a_string_across_the_end_of_the_lds_is_printed(launches, tmp_path):
    """It has 299 letters, and starts at most 200 bytes before the end of 64 KiB."""
    (tmp_path / "k.ptx").write_text(HEADER + PRINTING + LAST_WORD.replace("BODY", LETTERS))
    letters = "".join(chr(97 + index % 26) for index in range(299))
    assert sorted(launches("run(80 << 10)")[0].split()) == ["0", letters]


def test_another_limit_can_be_reported(launches, machine):
    settings = machine.ptxc("env", "--shared-limit", "120K").stdout
    assert "export PTXC_SHARED_LIMIT=122880\n" in settings
    limits = "attribute(8), attribute(97), attribute(81) >= attribute(97), run(120 << 10)"
    assert launches(limits, PTXC_SHARED_LIMIT="120K")[0] == "65536 122880 True 0"
    assert launches(limits, PTXC_SHARED_LIMIT=49152)[0] == "49152 49152 True -1"
    for bad in ("0", "228K", "1M"):
        done = machine.ptxc("run", "--shared-limit", bad, "--", "true")
        assert (done.returncode, "from 1K to 227K" in done.stderr) == (2, True)
        done = machine.script("\n assert cuda.cuInit(0)", PTXC_SHARED_LIMIT=bad)
        assert "from 1K to 227K" in done.stderr


def test_a_miss_names_the_command_that_precompiles_the_variant(launches, machine, tmp_path):
    machine.precompile(tmp_path / "k.ptx")
    printed, said = launches("run(4), run(80 << 10)", jit=False)
    assert printed == "0 -209"
    command = shlex.split(said.partition("help: run ptxc")[2])
    report = json.loads(machine.ptxc(*command, "-j1", "--report", "-").stdout)
    assert report["large_shared"] == [{"name": "last", "arch": "gfx1100", "message": None}]
    assert launches("run(4), run(80 << 10)", jit=False)[0] == "0 1"
    (entry,) = json.loads(machine.ptxc("store", "list", "--json").stdout)["entries"]
    assert entry["compiled"] == 1


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("mov.u64 p, other; { t: .callprototype _ (); call p, t; }", "function pointers"),
        (".global .u32 own; st.global.u32 [own], n;", "declared in a function"),
    ],
)
def test_a_kernel_that_can_have_no_variant_says_why(body, reason, launches, machine, tmp_path):
    (tmp_path / "k.ptx").write_text(
        f"{HEADER}.func other() {{ ret; }}{LAST_WORD.replace('BODY', body)}"
    )
    printed, said = launches("run(4), run(80 << 10)")
    assert (printed, reason in said, "k.ptx:" in said) == ("0 -801", True, True)
    done = machine.ptxc("precompile", "--arch", "gfx1100", tmp_path / "k.ptx", "--large-shared=*")
    assert (done.returncode, reason in done.stderr) == (1, True)
