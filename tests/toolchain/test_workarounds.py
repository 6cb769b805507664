"""Each of LLVM's faults shows without its workaround, in the versions that are said to need it.

So a test here fails when an LLVM is fixed, and the workaround can go.
"""

from pathlib import Path

import pytest

from ptxc.targets import TARGETS
from ptxc.toolchain import workarounds
from ptxc.toolchain.text import Module
from ptxc.toolchain.workarounds import WORKAROUNDS, free_values
from tests.conformance.runner import Runner, default_targets
from tests.toolchain.compiling import BUILDS, build, with_code
from tests.toolchain.faults import FAULTS, REWRITTEN

ARCH = "gfx942" if "gfx942" in default_targets() else "".join(default_targets()[:1])


@pytest.fixture(scope="module")
def wrong():
    with Runner(ARCH) as runner:

        def names(cases, **settings):
            results = runner.run(with_code(case, ARCH, **settings) for case in cases)
            return [result.case.name for result in results if result.problem]

        yield names


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("workaround", WORKAROUNDS, ids=lambda each: each.name)
def test_a_fault_shows_only_without_its_workaround(workaround, name, wrong):
    llvm, cases = build(name), FAULTS[workaround.name]()
    assert wrong(cases, llvm=llvm) == []
    if workaround.is_needed(llvm.major):
        others = [w for w in WORKAROUNDS if w.is_needed(llvm.major) and w is not workaround]
        assert wrong(cases, llvm=llvm, workarounds=others) == [case.name for case in cases]


@pytest.mark.parametrize("name", BUILDS)
def test_what_a_guard_rewrites_computes_the_same(name, wrong):
    assert wrong(REWRITTEN, llvm=build(name)) == []


def test_each_file_is_in_use_and_names_its_report():
    files = {path.stem: path for path in Path(workarounds.__file__).parent.glob("[a-z]*.py")}
    del files["values"]
    assert files.keys() == {each.name for each in WORKAROUNDS} == FAULTS.keys()
    assert [name for name, path in files.items() if "#" not in path.read_text()] == []


DIAMOND = """define i32 @f(i1 %c, i64 %wide) {
entry:
  br i1 %c, label %yes, label %no
yes:
  br label %join
no:
  %bits = trunc i64 %wide to i32
  br label %join
join:
  %r = phi i32 [ 1, %yes ], [ %bits, %no ]
  ret i32 %r
}
"""


def test_a_free_value_is_guarded_only_in_a_shape_other_than_if_else():
    tangled = DIAMOND.replace("yes:\n  br label %join", "yes:\n  br i1 %c, label %join, label %no")
    plain, other = (Module(text).defined[0] for text in (DIAMOND, tangled))
    for function in (plain, other):
        free_values.guard(function, TARGETS["gfx1100"])
    assert not plain.is_changed
    assert "[ 1, %yes ], [ %guard.3, %no ]" in str(other)
