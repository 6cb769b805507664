"""Code objects, read back with pyelftools and msgpack, say what the PTX said."""

import io

import pytest
from elftools.elf.elffile import ELFFile

import ptxc
from ptxc.targets import TARGETS
from tests.driver.modules import HEADER, exported, kernel, metadata, module

LAYOUT = f"""{HEADER}
.visible .const .align 8 .b8 weights[24];
.extern .shared .align 16 .b8 dynamic[];
.visible .entry _Z6layoutv(
    .param .u8 byte, .param .u64 pointer, .param .u16 half, .param .f32 single,
    .param .align 16 .b8 structure[20], .param .u8 last, .param .f64 double)
.maxntid 64, 2, 1
{{
    .shared .align 4 .b8 tile[1024];
    .reg .b32 %r<4>;
    .reg .b64 %rd1;
    ld.param.u64 %rd1, [pointer];
    mov.u32 %r0, %tid.x;
    mov.u32 %r1, tile;
    mad.lo.u32 %r1, %r0, 4, %r1;
    st.shared.u32 [%r1], %r0;
    st.shared.u32 [dynamic], %r0;
    bar.sync 0;
    ld.shared.u32 %r2, [%r1+4];
    st.global.u32 [%rd1], %r2;
    ret;
}}
{kernel("unbounded")}
"""
OFFSETS_AND_SIZES = ((0, 1), (8, 8), (16, 2), (20, 4), (32, 20), (52, 1), (56, 8))


def header(code):
    return ELFFile(io.BytesIO(code)).header


@pytest.mark.parametrize("arch", TARGETS)
def test_names_arguments_wave_and_lds_are_the_ptxs(arch):
    code = ptxc.compile(LAYOUT, arch)
    assert (header(code)["e_type"], header(code)["e_machine"]) == ("ET_DYN", "EM_AMDGPU")
    # ELFABIVERSION_AMDGPU_HSA_V5 is 3.
    assert header(code)["e_ident"]["EI_ABIVERSION"] == (4 if "generic" in arch else 3)
    assert f"amdgcn-amd-amdhsa--{arch}".encode() in code
    kernels = metadata(code)
    assert kernels.keys() == {"_Z6layoutv", "unbounded"}
    assert {"_Z6layoutv.kd", "unbounded.kd", "weights"} <= exported(code).keys()
    layout, unbounded = kernels["_Z6layoutv"], kernels["unbounded"]
    explicit = [each for each in layout[".args"] if not each[".value_kind"].startswith("hidden")]
    assert tuple((each[".offset"], each[".size"]) for each in explicit) == OFFSETS_AND_SIZES
    assert layout[".wavefront_size"] == (64 if arch.startswith("gfx9") else 32)
    assert [each[".group_segment_fixed_size"] for each in (layout, unbounded)] == [1024, 0]
    assert [each[".max_flat_workgroup_size"] for each in (layout, unbounded)] == [128, 1024]
    told = code.kernels["_Z6layoutv"]
    assert (told.parameters, told.lds) == (OFFSETS_AND_SIZES, 1024)
    assert (told.vgprs, told.sgprs) == (layout[".vgpr_count"], layout[".sgpr_count"])


@pytest.mark.parametrize(
    ("suffixes", "flags"),
    [("", 0x500), (":sramecc+:xnack-", 0xE00), (":xnack+", 0x700), (":sramecc-", 0x900)],
)
def test_feature_suffixes_reach_the_elf_flags(suffixes, flags):
    """Bits 8 and 9 are xnack, 10 and 11 sramecc: 1 is any, 2 off and 3 on."""
    assert header(ptxc.compile(LAYOUT, f"gfx942{suffixes}"))["e_flags"] == flags | 0x4C


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("arch", ["gfx1030", "gfx1201", "gfx942"])
def test_device_library_calls_are_resolved_at_every_level(arch, level):
    declaration = ".extern .func (.param .b32 count) vprintf(.param .b64 text, .param .b64 values);"
    call = """{ .param .b64 a; .param .b64 b; .param .b32 r;
        st.param.b64 [a], %rd1; st.param.b64 [b], 0; call (r), vprintf, (a, b); }"""
    code = ptxc.compile(module(declaration, kernel("say", call)), arch, opt_level=level)
    assert exported(code).keys() == {"say", "say.kd"}
    kinds = {argument[".value_kind"] for argument in metadata(code)["say"][".args"]}
    assert "hidden_hostcall_buffer" in kinds
    assert "hidden_heap_v1" not in kinds


def test_a_module_without_kernels_is_still_a_code_object():
    assert metadata(ptxc.compile(HEADER, "gfx1100")) == {}


def source_lines(code):
    dwarf = ELFFile(io.BytesIO(code)).get_dwarf_info()
    found = set()
    for unit in dwarf.iter_CUs():
        program = dwarf.line_program_for_CU(unit)
        first = 0 if program["version"] >= 5 else 1
        for state in filter(None, (entry.state for entry in program.get_entries())):
            found.add((program["file_entry"][state.file - first].name.decode(), state.line))
    return found


def test_line_tables_name_the_ptx_or_the_cuda_source(tmp_path):
    (path := tmp_path / "lines.ptx").write_text(module(kernel("a")))
    assert ("lines.ptx", 11) in source_lines(ptxc.compile(path, "gfx1100", debug=True))
    located = module(kernel("a", ".loc 1 77 3"), '.file 1 "kernel.cu"')
    assert ("kernel.cu", 77) in source_lines(ptxc.compile(located, "gfx1100", debug=True))
    # Without -g there is only the small table, whose files are the functions.
    assert {file for file, _ in source_lines(ptxc.compile(located, "gfx1100"))} <= {"ptx", "a"}
