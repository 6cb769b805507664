import pytest

from ptxc.reference.comparison import compare

DECLARATIONS = ['@text = constant [3 x i8] c"a;b"\n', "declare void @llvm.trap()\n"]
BODY = """
define internal i32 @helper(i32 %x) { ret i32 %x }
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %a, i32 %b) #0 {
entry:
  ; ptx:7
  %v = load atomic i32, ptr addrspace(1) %p acquire, align 4, !range !0
  ; ptx:8
  %d = sub nsw i32 %a, %b
  %h = call i32 @helper(i32 %d)
  %c = icmp eq i32 %h, 5
  br i1 %c, label %yes, label %no
yes:
  ; ptx:9
  store i32 %d, ptr addrspace(1) %p
  store i32 %v, ptr addrspace(1) %p
  br label %no
no:
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,1024" }
!0 = !{i32 0, i32 32}
"""
REFERENCE = "".join(DECLARATIONS) + BODY


def edited(*pairs):
    text = REFERENCE
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    "same",
    [
        edited(("%d", '%"a difference"'), ("%v", "%0")),
        edited(("%a", "%t"), ("%b", "%a"), ("%t", "%b")),
        edited(("%yes", "%then"), ("yes:", '"then":')),
        edited(("@helper", "@other")),
        edited(("@k", '@"k"'), ("#0", "#7"), ("!0", "!12")),
        edited(("; ptx:8", "; anything"), ("ret void", "ret   void ; done\n\n")),
        edited((") #0 {", ') "amdgpu-flat-work-group-size"="1,1024" {')),
        BODY + "".join(reversed(DECLARATIONS)),
    ],
)
def test_names_comments_and_the_order_of_declarations_do_not_count(same):
    assert compare(REFERENCE, same) == {}


@pytest.mark.parametrize(
    ("old", "new", "where"),
    [
        ("%h, 5", "%h, 6", "@k"),
        ("sub nsw", "sub", "@k"),
        ("acquire", "monotonic", "@k"),
        ("addrspace(1)", "addrspace(3)", "@k"),
        ("align 4", "align 8", "@k"),
        ("i32 %a, %b", "i32 %b, %a", "@k"),
        ("label %yes, label %no", "label %no, label %yes", "@k"),
        ("1,1024", "1,256", "@k"),
        ("i32 32}", "i32 64}", "@k"),
        ("ret i32 %x", "ret i32 0", "@helper"),
        ("a;b", "a;c", "@text"),
        (DECLARATIONS[1], "", "@llvm.trap"),
    ],
)
def test_anything_else_is_a_difference_with_lines_to_show(old, new, where):
    changes = compare(REFERENCE, edited((old, new)))
    assert changes.keys() == {where}
    assert changes[where]


def test_the_order_of_instructions_and_a_kernels_name_count():
    swapped = edited(("store i32 %d", "X"), ("store i32 %v", "store i32 %d"), ("X", "store i32 %v"))
    assert [change.origins for change in compare(REFERENCE, swapped)["@k"]] == [[9], [9]]
    assert compare(REFERENCE, edited(("@k", "@j"))).keys() == {"@k", "@j"}


def test_one_new_value_is_one_change():
    (change,) = compare(REFERENCE, edited(("  %h =", "  %new = freeze i32 %a\n  %h =")))["@k"]
    assert (change.removed, [line.text for line in change.added], change.origins) == (
        [],
        ["  %new = freeze i32 %a"],
        [8],
    )


@pytest.mark.parametrize("damaged", ["", "}\n", "define", "attributes", '@"', REFERENCE[:300]])
def test_a_damaged_reference_is_a_difference(damaged):
    assert compare(damaged, REFERENCE)
