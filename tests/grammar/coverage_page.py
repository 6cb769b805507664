"""Write docs/coverage.md from the instruction table: `make coverage-doc`."""

import re
from pathlib import Path

from ptxc.grammar import specials
from ptxc.grammar.forms import table

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"
INTRODUCTION = """# Instruction coverage

Every opcode of the PTX manual, up to PTX 9.5, in the manual's order. `make coverage-doc` writes
this page from `grammar/instructions.table`, which lists each opcode's modifiers, types and operands.

| Status | Meaning |
|---|---|
| yes | Every form compiles, for every target. |
| partly | The forms under "Refused" do not compile; all others do. |
| no | No form compiles. |

A refused instruction is an error in each kernel that reaches it, with the [reason](#reasons) and
what to do. The module's other kernels still compile with `--keep-going`.

A test lowers every supported form to LLVM IR and checks that no modifier or operand is lost, except
those that `tests/grammar/hints.py` lists with a reason. Forms that need a target later than sm_90
have no recording from NVIDIA's hardware: their expected values come from the manual.
"""
ELSEWHERE = """## Refused for other reasons

| What | Why | What to do |
|---|---|---|
| `.reqnctapercluster` above 1 | a cluster is one block on AMD GPUs | build for sm_89 or lower |
| Launches from the device | AMD GPUs cannot launch kernels | build without dynamic parallelism |
| OptiX calls | they need NVIDIA's ray-tracing runtime | use the program's CUDA back end |
| More shared memory than the card has | it cannot be emulated at speed | use smaller tiles |
"""


def code(text):
    return "`" + text.replace("|", "\\|") + "`"


def reason(key):
    return f"[{key.replace('_', ' ')}](#reasons)"


def opcode_row(name, rows):
    refused = [row for row in rows if row.operands.startswith("!")]
    status = "yes" if not refused else "no" if refused == rows else "partly"
    notes = [
        f"{code(name + row.pattern.removesuffix('...'))}: {reason(row.operands[1:].strip())}"
        for row in refused
    ]
    return f"| `{name}` | {status} | {'<br>'.join(notes)} |"


def special_names(names):
    folded = dict.fromkeys(re.sub(r"^(pm|envreg)\d+", r"\1N", name) for name in names)
    return ", ".join(f"`%{name}`" for name in folded)


def page():
    sections = {section: {} for section in table().sections}
    for name, rows in table().rows.items():
        for row in rows:
            sections[row.section].setdefault(name, []).append(row)
    lines = [INTRODUCTION]
    for section, opcodes in sections.items():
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
