"""Write docs/coverage.md from the instruction table: `make coverage-doc`."""

import re
from pathlib import Path

from ptxc.grammar import specials
from ptxc.grammar.forms import forms, row_forms, table

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"
INTRODUCTION = """# Instruction coverage

Every opcode of the PTX manual, up to PTX 9.5, by family.
`make coverage-doc` writes this page from `grammar/instructions.table`, which lists each
opcode's modifiers, types and operands.

| Status | Meaning |
|---|---|
| yes | Every form compiles, for every target. |
| partly | The forms under "Refused" do not compile; all others do. |
| no | No form compiles. |

A refused form may have more modifiers than are shown, and `{a,b}` stands for either.
A refused instruction is an error in each kernel that reaches it, with the [reason](#reasons) and
what to do. The module's other kernels still compile with `--keep-going`.

A test lowers every supported form to LLVM IR and checks that no modifier or operand is lost, except
those that `tests/grammar/hints.py` lists with a reason. Forms that need a target later than sm_90
have no recording from NVIDIA's hardware: their expected values come from the manual.

`make ptx-versions` tries the table's forms, the spellings a word away from them, and each directive
in every PTX version from 1.0 to 9.0. What ptxas 13 accepts must compile, or be on this page.
"""
# The modifiers that the manual counts as part of an opcode's name.
PART_OF_NAME = {
    **dict.fromkeys(("add", "sub"), "cc"),
    **dict.fromkeys(("shfl", "vote", "redux", "elect"), "sync"),
    **dict.fromkeys(("st", "red", "applypriority"), "async bulk tensor"),
    "cvt": "pack",
    "cp": "async bulk reduce tensor prefetch commit_group wait_group wait_all mbarrier arrive",
    "brx": "idx",
    "bar": "warp sync arrive red",
    "barrier": "cluster sync arrive red wait",
    "mbarrier": "init inval expect_tx complete_tx arrive arrive_drop test_wait try_wait "
    "pending_count check_layout",
    "clusterlaunchcontrol": "try_cancel query_cancel",
    "tensormap": "replace cp_fenceproxy query",
    "wmma": "load store mma",
    "wgmma": "mma_async sp fence commit_group wait_group",
    "mma": "sp sp::ordered_metadata",
}
ELSEWHERE = """## Refused for other reasons

| What | Why | What to do |
|---|---|---|
| `.reqnctapercluster` above 1 | a cluster is one block on AMD GPUs | build for sm_89 or lower |
| `cudaDeviceSynchronize` in a kernel | Children start after their parent | use a tail launch |
| sm_100's element types and swizzles in a tensor map | ptxc has only sm_90's | build for sm_90 |
| An `.extern` variable that no module defines | it has no value | link the module that has it |
| An initialiser with a part of an address | AMD's loader writes all 64 bits | use `.u64` |
| `addc.u16` and others that only ptxas knows | they have no stated meaning | follow the manual |
| OptiX calls | they need NVIDIA's ray-tracing runtime | use the program's CUDA back end |
| More shared memory than the card has | only the stub can launch such a kernel | use `ptxc run` |
"""


def reason(key):
    return f"[{key.replace('_', ' ')}](#reasons)"


def headings(form):
    """The manual's names for the form, such as `cp.async.bulk`."""
    names = [form.name]
    wholly_refused = all(other.refusal for other in forms(form.name))
    for slot in (slot for slot in form.slots if slot.required):
        if not wholly_refused and not set(slot.choices) <= set(
            PART_OF_NAME.get(form.name, "").split()
        ):
            break
        names = [f"{name}.{choice}" for name in names for choice in slot.choices]
    return names


def refused_words(heading, form):
    slots = form.slots[heading.count(".") :]
    parts = [x.choices[0] if len(x.choices) == 1 else f"{{{','.join(x.choices)}}}" for x in slots]
    spelling = f"`{'.'.join([heading, *parts])}`: " if parts else ""
    return spelling + reason(form.refusal)


def opcode_row(heading, its_forms):
    refused = [form for form in its_forms if form.refusal]
    status = "yes" if not refused else "no" if refused == its_forms else "partly"
    notes = dict.fromkeys(refused_words(heading, form) for form in refused)
    return f"| `{heading}` | {status} | {'<br>'.join(notes)} |"


def special_names(names):
    folded = dict.fromkeys(re.sub(r"^(pm|envreg)\d+", r"\1N", name) for name in names)
    return ", ".join(f"`%{name}`" for name in folded)


def page():
    sections = {section: {} for section in table().sections}
    homes = {}  # an opcode is listed once, in the first section that has it
    for name, rows in table().rows.items():
        for row in rows:
            for form in row_forms(name, row):
                for heading in headings(form):
                    home = homes.setdefault(heading, sections[row.section])
                    home.setdefault(heading, []).append(form)
    lines = [INTRODUCTION]
    for section, opcodes in sections.items():
        if not opcodes:
            continue
        lines += [f"## {section}\n", "| Opcode | Status | Refused |", "|---|---|---|"]
        lines += [*(opcode_row(name, rows) for name, rows in opcodes.items()), ""]
    lines += [
        "## Special registers\n",
        "| Status | Registers |",
        "|---|---|",
        f"| yes | {special_names([*specials.VECTORS, *specials.SCALARS])} |",
        *(f"| no: {reason(key)} | `%{name}` |" for name, key in specials.REFUSED.items()),
        "\n## Reasons\n",
        "| Reason | Why | What to do |",
        "|---|---|---|",
        *(
            f"| {key.replace('_', ' ')} | {why} | {advice} |"
            for key, (why, advice) in table().reasons.items()
        ),
        "",
        ELSEWHERE,
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
