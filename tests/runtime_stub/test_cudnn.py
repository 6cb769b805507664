"""cuDNN's files and its own kernels. programs/cudnn/ and tests/rocm/ test what it computes."""

import subprocess

from tests.runtime_stub.building import built

USER = """
int printf(const char *, ...), cudnnOpsVersionCheck(void);
unsigned long cudnnGetVersion(void);
int main(void) { printf("%d %lu", cudnnOpsVersionCheck(), cudnnGetVersion() / 10000); }
"""


def test_a_program_that_links_the_parts_runs(machine, tmp_path):
    """As in NVIDIA's files, each symbol has the version of the part that holds it."""
    parts = {"libcudnn_ops.so.9": "cudnnOpsVersionCheck", "libcudnn_graph.so.9": "cudnnGetVersion"}
    for soname, symbol in parts.items():
        (tmp_path / "part.map").write_text(f"{soname} {{ global: *; }};")
        (tmp_path / "part.c").write_text(f"long {symbol}(void) {{ return -1; }}")
        linker = f"-Wl,-soname,{soname},--version-script,part.map"
        subprocess.run(["cc", "-shared", "part.c", linker, "-o", soname], cwd=tmp_path, check=True)
    (tmp_path / "user.c").write_text(USER)
    command = ["cc", "user.c", *parts, "-Wl,-rpath,$ORIGIN", "-o", "user"]
    subprocess.run(command, cwd=tmp_path, check=True)
    done = machine.run(tmp_path / "user")
    assert (done.stdout, done.stderr) == ("0 9", "")


def test_precompiling_a_program_serves_the_librarys_kernels(machine, nvidia_output):
    program = built("dnn_tensors")
    machine.precompile(program)
    done = machine.run(program, jit=False)
    assert (done.stdout, done.stderr) == (nvidia_output["dnn_tensors"], "")


def test_a_damaged_or_foreign_stored_plan_is_refused(machine):
    done = machine.script("""
        dnn, ours = C.CDLL("libcudnn.so.9"), b"[1886681089"
        bad, refused = 2000, 3000
        texts = {b'{"engine": 1}': refused, ours: bad, ours + b",3,-1]": bad}
        texts |= {ours + b",3,300,15,99999999": bad, ours + b",3,300,15,1" * 99: bad}
        for text, status in texts.items():
            plan = C.c_void_p()
            ok(dnn.cudnnBackendCreateDescriptor(5, C.byref(plan)))
            ok(dnn.cudnnBackendSetAttribute(plan, 405, 24, C.c_int64(len(text)), text))
            assert dnn.cudnnBackendFinalize(plan) == status, text
            ok(dnn.cudnnBackendInitialize(plan) or dnn.cudnnBackendDestroyDescriptor(plan))
    """)
    assert "a stored cuDNN plan was not made under ptxc" in done.stderr
