import pytest

from ptxc.driver.selection import matches

MANGLED = "_ZN2ns3addIfEEvPT_"


@pytest.mark.parametrize(
    "pattern", [MANGLED, "add", "ns::add", "ns::add<float>", "void ns::add<float>(float*)", "a?d*"]
)
def test_a_kernel_is_picked_by_any_spelling(pattern):
    assert matches(MANGLED, pattern)


@pytest.mark.parametrize("pattern", ["ad", "add<int>", "ns", "float", "ADD"])
def test_a_pattern_must_fit_the_whole_name(pattern):
    assert not matches(MANGLED, pattern)


def test_an_anonymous_namespace_need_not_be_typed():
    assert matches("_ZN12_GLOBAL__N_14fillEPi", "fill")
