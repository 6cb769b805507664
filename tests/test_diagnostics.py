from ptxc.diagnostics import Diagnostic, PtxError, demangle, with_source


def test_an_error_shows_place_line_caret_kernel_and_help():
    line = "\twgmma.fence.sync.aligned;"
    error = Diagnostic("no wgmma", 212, 2, "use sm_89", "a.ptx", line, "_Z5flashILi128EEv6Params")
    assert str(error).splitlines() == [
        "a.ptx:212:2: error: no wgmma",
        "  212 |     wgmma.fence.sync.aligned;",
        "      |     ^~~~~~~~~~~~~~~~~~~~~~~~",
        "  in kernel void flash<128>(Params)",
        "  help: use sm_89",
    ]


def test_what_is_unknown_is_left_out():
    assert str(PtxError(Diagnostic("one", path="a.ptx"), Diagnostic("two"))).splitlines() == [
        "a.ptx: error: one",
        "error: two",
    ]


def test_a_long_line_is_cut_around_the_caret():
    line = "1, " * 5000 + "oops" + ", 2" * 5000
    _, quoted, caret = str(Diagnostic("bad", 1, 15001, source_line=line)).splitlines()
    assert len(quoted) < 200
    assert quoted[caret.index("^") : len(caret)] == "oops"


def test_input_cannot_send_escape_codes_to_the_terminal():
    assert "\x1b" not in str(Diagnostic("\x1b[2J", 1, 1, path="\x1b]0;x", source_line="\x1b[31m"))


def test_a_name_that_is_not_mangled_stays_as_it_is():
    names = ["f", "vector_add", "_Z9short", "_Z1f" + "P" * 100_000 + "i"]
    assert [demangle(name) for name in names] == names


def test_source_lines_are_found_by_number():
    errors = [Diagnostic("x", line) for line in (11, 0, 99)]
    assert [each.source_line for each in with_source(errors, "a\nb\n", 10)] == ["b", "", ""]
