"""The compute capability that a program's own code asks for, in the stub and in the commands."""

import re

import pytest

from ptxc.binaries import scan_bytes
from ptxc.binaries.capability import cc_without_cubin, needed_cc
from tests.binaries import samples as s


def container(targets, number=0):
    entries = (
        s.entry(s.ptx(f"k{number}", target=t), int(t.rstrip("a")), s.SPECIFIC * t.endswith("a"))
        for t in targets.split()
    )
    return s.fatbin(s.machine_code(75), *entries)


def registering(containers):
    return f"""
        import struct
        runtime = C.CDLL("libcudart.so.12")
        kept = [C.create_string_buffer(each) for each in {containers!r}]
        for each in kept[:]:
            wrapper = struct.pack("<IIQQ", 0x466243B1, 1, C.addressof(each), 0)
            kept.append(C.create_string_buffer(wrapper))
            getattr(runtime, "__cudaRegisterFatBinary")(kept[-1])
        start()
    """


def reported(machine, containers, **options):
    script = registering(containers) + "    print(10 * attribute(75) + attribute(76))"
    return int(machine.script(script, **options).stdout)


@pytest.mark.parametrize(
    ("modules", "cc"),
    [
        (["120", "120", ""], 120),
        (["120", "120", "75"], 120),
        (["120", "80", "80"], 89),
        (["120 90", "90"], 90),
        (["120", "120", "80 90"], 89),  # 12.0 would take other PTX than `precompile` did
        (["90a", "90a", "80"], 89),
        (["90a"], 90),
        (["52"], 89),
        ([""], 89),
    ],
)
def test_the_registered_modules_decide(modules, cc, machine):
    containers = [container(targets, number) for number, targets in enumerate(modules)]
    assert reported(machine, containers) == cc
    assert needed_cc(scan_bytes("a", b"".join(containers)).images.values(), 89) == cc


def test_a_choice_of_the_users_goes_first(machine, tmp_path):
    newer = [container("120")]
    (path := tmp_path / "a.fatbin").write_bytes(newer[0])
    assert reported(machine, newer, cc=86) == 86
    machine.precompile(path, "--cc", "8.9")
    assert reported(machine, newer) == 89
    machine.precompile(path)
    assert reported(machine, newer) == 120


@pytest.mark.parametrize(
    ("registered", "loaded", "cc", "flag"),
    [
        ("75", "75 120", None, []),
        ("120", "120", None, []),
        ("120", "75 120", None, ["12.0"]),
        ("120", "120, 75", None, []),
        ("120", "120, 75 120", None, ["12.0"]),
        ("75", "75", 86, ["8.6"]),
    ],
)
def test_advice_makes_the_store_record_a_cc_only_if_it_must(registered, loaded, cc, flag, machine):
    image = b"".join(container(targets, 1) for targets in loaded.split(","))
    if "," in loaded:
        image = b"ptxclnk1" + len(image).to_bytes(8, "little") + image
    script = registering([container(registered)])
    script += f"    cuda.cuModuleLoadData(C.byref(C.c_void_p()), {image!r})"
    said = machine.script(script, jit=False, cc=cc).stderr
    assert "run ptxc precompile" in said
    assert re.findall(r"--cc (\S+)", said) == flag


@pytest.mark.parametrize(
    ("cubins", "ptx", "cc"),
    [([52, 75, 86, 120], 75, 85), ([75, 80, 89, 90], 75, 100), ([80], 70, 75), ([89], 86, 86)],
)
def test_a_program_that_picks_its_cubin_is_told_the_cc_for_its_ptx(cubins, ptx, cc, machine):
    folder = machine.store.parent
    for target in cubins:
        (folder / f"k_sm_{target}.cubin").write_bytes(s.cubin(target))
    (folder / f"k_compute_{ptx}.ptx").write_bytes(s.ptx("k", target=ptx))
    script = """
        start()
        major, minor = attribute(75), attribute(76)
        names = [f"k_sm_{major}{each}.cubin" for each in range(minor, -1, -1)]
        names += [f"k_compute_{each}.ptx" for each in range(10 * major + minor, 0, -1)]
        name = next(filter(os.path.exists, names))
        print(cuda.cuModuleLoad(C.byref(C.c_void_p()), name.encode()))
    """
    done = machine.script(script, cwd=folder)
    advice = re.search(r"the program ships PTX too: pass --cc (\d+)\.(\d)", done.stderr)
    assert (done.stdout, int(advice[1] + advice[2])) == ("209\n", cc)
    assert cc_without_cubin(cubins, ptx) == cc
    if cc == 85:
        assert machine.script(script, cwd=folder, cc=cc).stdout == "0\n"


def test_a_cubin_from_memory_gets_advice_only_if_it_suits_the_device(machine):
    script = "\n start(); cuda.cuModuleLoadData(C.byref(C.c_void_p()), {!r})"
    assert "pass --cc 8.5" in machine.script(script.format(s.cubin(86))).stderr
    assert "--cc" not in machine.script(script.format(s.cubin(120))).stderr
