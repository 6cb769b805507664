import pytest

import ptxc
from ptxc.targets import TARGETS, TargetError, parse_target, processors
from ptxc.toolchain.llvm_builds import find_llvm
from tests.conformance.cases import suite
from tests.grammar.reading import in_kernel


def test_every_promised_target_is_in_the_table():
    promised = "900 902 904 909 90c 1250 906 908 90a 942 950"
    promised += " 1010 1012 1030 1036 1100 1103 1150 1151 1200 1201"
    generic = "9 9-4 10-1 10-3 11 12"
    assert {f"gfx{name}" for name in promised.split()} <= TARGETS.keys()
    assert {f"gfx{name}-generic" for name in generic.split()} <= TARGETS.keys()


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("GFX1100", "gfx1100"),
        (" gfx90a ", "gfx90a"),
        ("gfx942:xnack-:sramecc+", "gfx942:sramecc+:xnack-"),
        ("amdgcn-amd-amdhsa--gfx906:xnack+", "gfx906:xnack+"),
    ],
)
def test_a_target_has_one_spelling(text, spelt):
    assert str(parse_target(text)) == spelt


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gfx11000", "did you mean gfx1100"),
        ("gfx1170", "unknown target"),
        ("sm_80", "an NVIDIA target"),
        ("", "unknown target"),
        ("gfx1100:xnack+", "has no feature 'xnack\\+'; it takes none"),
        ("gfx942:xnack", "it takes sramecc\\+, sramecc-, xnack\\+, xnack-"),
        ("gfx942:xnack+:xnack-", "twice"),
    ],
)
def test_a_wrong_target_is_explained(text, message):
    with pytest.raises(TargetError, match=message):
        parse_target(text)


@pytest.mark.parametrize(
    ("card", "target"),
    [
        ("gfx1154", "gfx11-generic"),
        ("gfx1037", "gfx10-3-generic"),
        ("gfx90c:xnack-", "gfx90c:xnack-"),
    ],
)
def test_a_card_without_a_target_of_its_own_has_its_generic_one(card, target):
    assert str(parse_target(card)) == target
    assert card.partition(":")[0] in processors(parse_target(card))


@pytest.mark.parametrize("arch", ["gfx900", "gfx90c", "gfx1250", "gfx1154"])
def test_a_target_that_no_simulator_has_compiles_with_the_device_libraries(arch):
    target = parse_target(arch)
    source = next(case.ptx for case in suite("kernels") if case.group == "heap")
    if find_llvm().major < target.oldest_llvm:
        with pytest.raises(ptxc.ToolchainError, match="gfx1250 needs LLVM 23"):
            ptxc.compile(source, arch)
    else:
        assert f"amdhsa--{target}".encode() in bytes(ptxc.compile(source, arch, jobs=1))


def test_gfx1250_has_the_lds_that_it_claims():
    target = parse_target("gfx1250")
    if find_llvm().major < target.oldest_llvm:
        pytest.skip("ptxc refuses the target with this LLVM")
    body = "st.volatile.shared.u32 [all+8], 1;"
    source = in_kernel(body, f".shared .b8 all[{target.lds_size}];")
    assert list(ptxc.compile(source, "gfx1250", jobs=1).kernels)
