from ptxc.driver.units import UNIT_BYTES, Splitter, kernel_names
from tests.driver.modules import kernel, outline

FUNCTION = ".func helper() { ret; }"
TABLE = ".global .u32 table[4] = {1, 2, 3, 4};"


def split(*parts):
    whole = outline(*parts)
    splitter = Splitter(whole)
    return splitter.split(kernel_names(whole), splitter.variables)


def big(name, body=""):
    return kernel(name, body, fills_a_unit=True)


def texts(unit):
    return {item.name: item.text for item in unit.outline.items}


def test_a_small_module_is_one_unit():
    (unit,) = split(TABLE, kernel("a"), kernel("b"))
    assert (unit.kernels, unit.variables) == (("a", "b"), ("table",))


def test_a_unit_holds_what_its_kernels_name_and_no_more():
    first, second = split(FUNCTION, big("a", "call helper;"), big("b"))
    assert ([*texts(first)], [*texts(second)]) == (["helper", "a"], ["b"])


def test_a_variable_is_defined_once_and_only_declared_elsewhere():
    load = "ld.global.u32 %r1, [table];"
    home, *others = split(TABLE, big("a", load), big("b", load))
    assert (home.kernels, home.variables, texts(home)) == ((), ("table",), {"table": TABLE})
    assert [unit.variables for unit in others] == [(), ()]
    assert texts(others[1])["table"] == ".global .u32 table[4] ;"


def test_an_initialiser_that_gives_the_size_is_kept():
    unsized = ".global .u32 table[] = {1, 2};"
    *_, last = split(unsized, big("a"), big("b", "ld.global.u32 %r1, [table];"))
    assert texts(last)["table"] == unsized


def test_all_who_handle_function_pointers_share_the_variables_unit():
    home, *others = split(
        FUNCTION,
        ".global .u64 methods[1] = {helper};",
        ".global .u64 object[1] = {generic(methods)};",
        big("takes", "mov.u64 %rd2, helper;"),
        big("calls", "shape: .callprototype _ (); call %rd1, (), shape;"),
        big("constructs", "mov.u64 %rd2, object;"),
        big("plain", "call helper;"),
    )
    assert home.kernels == ("takes", "calls", "constructs")
    assert [unit.kernels for unit in others] == [("plain",)]


def test_kernels_that_share_a_large_function_share_a_unit():
    function = f".func helper() {{ {' ' * UNIT_BYTES} ret; }}"
    (unit,) = split(function, *(kernel(f"k{index}", "call helper;") for index in range(20)))
    assert len(unit.kernels) == 20


def test_functions_that_nothing_calls_are_still_read():
    (unit,) = Splitter(outline(FUNCTION, kernel("a"))).unused_functions()
    assert unit.unused
    assert [*texts(unit)] == ["helper"]
