import io

import pytest
from elftools.elf.elffile import ELFFile

from ptxc.driver.compiler import Compiler
from ptxc.driver.job import Job, Options
from ptxc.targets import TARGETS
from tests.driver.modules import UNSUPPORTED, exported, kernel, metadata, outline

TARGET = TARGETS["gfx1100"]
COUNTER = ".global .u32 counter = 7;"
COUNT = "atom.global.add.u32 %r1, [counter], 1;"


@pytest.fixture(scope="module")
def compiler():
    with Compiler(1, cache=False) as compiler:
        yield compiler


def big(name, body=""):
    return kernel(name, body, fills_a_unit=True)


def test_the_output_is_the_same_for_any_workers_cache_or_folder(compiler):
    parts = [COUNTER, *(big(f"k{n}", f"{COUNT} mul.lo.u32 %r1, %r1, {n};") for n in range(6))]
    expected = compiler.compile(Job(outline(*parts), TARGET))
    assert (expected.units, len(metadata(expected.code))) == (7, 6)
    with Compiler(3) as other:
        for path in ("/cold/a.ptx", "warm/b.ptx"):
            assert other.compile(Job(outline(*parts, path=path), TARGET)).code == expected.code


def test_line_tables_do_not_depend_on_the_folder(compiler):
    first, second = (
        compiler.compile(Job(outline(kernel("a"), path=path), TARGET, Options(debug=True))).code
        for path in ("/one/a.ptx", "two/a.ptx")
    )
    assert first == second


def test_units_share_one_copy_of_a_variable(compiler):
    result = compiler.compile(Job(outline(COUNTER, big("a", COUNT), big("b", COUNT)), TARGET))
    elf = ELFFile(io.BytesIO(result.code))
    (symbol,) = elf.get_section_by_name(".symtab").get_symbol_by_name("counter")
    (offset,) = elf.address_offsets(symbol["st_value"])
    assert result.code[offset : offset + symbol["st_size"]] == (7).to_bytes(4, "little")
    assert [(each.name, each.space, each.size) for each in result.variables] == [
        ("counter", "global", 4)
    ]


def test_a_kernel_compiled_apart_imports_the_variables_it_uses(compiler):
    whole = outline(COUNTER, ".const .u32 unused;", kernel("a", COUNT), kernel("b", COUNT))
    base = compiler.compile(Job(whole, TARGET, kernels=frozenset()))
    assert exported(base.code).keys() == {"counter", "unused"}
    apart = compiler.compile(Job(whole, TARGET, kernels=frozenset("b"), import_variables=True))
    assert exported(apart.code).keys() == {"b", "b.kd"}
    elf = ELFFile(io.BytesIO(apart.code))
    assert apart.imports == {"counter": elf.get_section_by_name(".got")["sh_offset"]}
    assert elf.get_section_by_name(".rela.dyn") is None


def test_a_syntax_error_costs_only_its_kernel(compiler):
    result = compiler.compile(Job(outline(kernel("a"), kernel("b", "add.u32 %r1 ,, ;")), TARGET))
    assert metadata(result.code).keys() == {"a"}
    assert ([each.name for each in result.refused], result.crashed) == (["b"], False)


def test_a_wrong_variable_spoils_the_module_and_is_reported_once(compiler):
    parts = (".global .u32 x[1] = {1, 2};", kernel("a"), kernel("b"))
    result = compiler.compile(Job(outline(*parts), TARGET))
    assert (result.code, len(result.refused)) == (None, 2)
    assert [error.line for error in result.diagnostics] == [4]


def test_an_error_in_a_function_that_nothing_calls_is_reported(compiler):
    result = compiler.compile(Job(outline(".func f() { bra nowhere; }", kernel("a")), TARGET))
    assert "nowhere" in result.errors[0].message
    assert metadata(result.code).keys() == {"a"}


def test_an_undefined_variable_costs_only_the_kernels_that_use_it(compiler):
    parts = (".extern .global .u32 counter;", kernel("a", COUNT), kernel("b"))
    result = compiler.compile(Job(outline(*parts), TARGET))
    assert metadata(result.code).keys() == {"b"}
    assert "counter" in result.kernels[0].reason
    assert not result.crashed


def test_verdicts_alone_run_no_llvm(compiler):
    job = Job(outline(kernel("a"), kernel("b", UNSUPPORTED)), TARGET, Options(emit="none"))
    result = compiler.compile(job)
    assert [each.status for each in result.kernels] == ["compiled", "refused"]
    assert result.cpu_seconds.keys() == {"parse", "passes", "emit"}


def test_identical_units_of_one_run_compile_once(compiler):
    jobs = [Job(outline(kernel("a"), path=path), TARGET) for path in ("a.ptx", "b.ptx")]
    first, second = compiler.compile_all(jobs)
    assert first.code == second.code
    assert sorted("codegen" in each.cpu_seconds for each in (first, second)) == [False, True]


def test_modules_are_drawn_as_needed_and_progress_adds_up(compiler):
    drawn, parts = [], []

    def jobs():
        for index in range(30):
            drawn.append(index)
            yield Job(outline(big(f"a{index}"), big("b")), TARGET, Options(emit="none"))

    results = compiler.compile_all(jobs(), lambda _, part: parts.append(part))
    ahead = [len(drawn) - done for done, _ in enumerate(results)]
    assert len(ahead) == 30
    assert max(ahead) <= 8
    assert sum(parts) == pytest.approx(30)


def hungry(name, directives=""):
    """A kernel that holds 200 values at once: more than a thread of a 1,024-thread block may."""
    lines = [".reg .b32 %v<200>; mad.wide.u32 %rd2, %r1, 4, %rd1;"]
    lines += (f"ld.volatile.global.u32 %v{n}, [%rd2+{n * 4}];" for n in range(200))
    lines += (f"st.volatile.global.u32 [%rd2+{n * 4}], %v{199 - n};" for n in range(200))
    return kernel(name, "\n".join([*lines, COUNT]), directives)


def test_an_unbounded_kernel_that_spills_gets_a_small_block_variant(compiler):
    whole = outline(COUNTER, hungry("free"), hungry("bound", ".maxntid 1024"), kernel("light"))
    result = compiler.compile(Job(whole, TARGETS["gfx942"], Options(small_blocks=True)))
    found = metadata(result.code)
    assert found.keys() == {"free", "free.small", "bound", "light"}
    general, small = found["free"], found["free.small"]
    assert (general[".max_flat_workgroup_size"], small[".max_flat_workgroup_size"]) == (1024, 256)
    assert general[".vgpr_spill_count"] > 0 == small[".vgpr_spill_count"]
    assert [bool(each.small_block) for each in result.kernels] == [True, False, False]
    assert result.kernels[0].small_block.parameters == result.kernels[0].resources.parameters
