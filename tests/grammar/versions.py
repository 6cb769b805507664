"""What ptxas accepts, in any version of PTX, compiles or is on the coverage page with a reason.

As a script, it tries every version: `make ptx-versions`.
"""

import random
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from ptxc import emit, grammar, passes
from ptxc.diagnostics import PtxError
from ptxc.grammar import dialects, header
from ptxc.grammar.forms import forms
from ptxc.ir.opcode import opcode
from ptxc.targets import parse_target
from tests.grammar import coverage_page, directives
from tests.grammar.statements import NEWER, neighbours, spellings, statement, supported_forms

# The newest target of each version, by the first version that has it.
TARGETS = {
    **{"1.0": "sm_11", "1.2": "sm_13", "2.0": "sm_20", "3.0": "sm_30", "3.1": "sm_35"},
    **{"4.0": "sm_50", "4.2": "sm_53", "5.0": "sm_62", "6.0": "sm_70", "6.3": "sm_75"},
    **{"7.0": "sm_80", "7.1": "sm_86", "7.8": "sm_90", "8.0": "sm_90a", "8.6": "sm_100a"},
}
LAST_MINOR = {1: 5, 2: 3, 3: 2, 4: 3, 5: 0, 6: 5, 7: 8, 8: 8, 9: 0}
VERSIONS = [f"{major}.{minor}" for major, last in LAST_MINOR.items() for minor in range(last + 1)]
# What ptxas lets through although the manual gives it no meaning.
UNDEFINED = re.compile(
    r"(add|sub|mad)c.*(\.sat|16\b)|testp\.f|t(ex|ld4).*\.uni|fence|st\.async|mma.*\.(and|xor)"
    r"|fma.*oob.*sat|cp.*\.gpu|(mma\.sp|wgmma)\S*\.v[24]"
)
# ptxas crashes on some wrong forms of `wmma`, and the others' operands need a valid type.
_UNTRIED = re.compile(r"^wmma|^mov\.|\.wide")


def target_of(version):
    return TARGETS[max(first for first in TARGETS if first <= version)]


def module(version, target, before="", body="", head="", option=""):
    start = f".version {version}\n.target {', '.join(filter(None, [target, option]))}\n"
    start += ".address_size 64" * (version >= "2.3")
    return f"{start}\n{before}\n.entry k {head} {{\n{body}\nend: exit;\n}}\n"


def ptxas(text):
    """Its complaints."""
    arch = next(iter(re.findall(r"\.target (sm_\d+a)", text)), "sm_90")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_text(text)
        command = ["ptxas", "-O0", "-arch", arch, "in.ptx"]
        command += ["-c"] * (".unified" in text)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return (done.stderr or "crashed") if done.returncode else ""


def errors(text):
    """ptxc's complaints, on the way to LLVM IR."""
    target = parse_target("gfx1100")
    try:
        read = grammar.read(grammar.outline(text, "in.ptx"))
        passes.run(read, target)
        return [error for each in emit.emit_module(read, target).refused.values() for error in each]
    except PtxError as error:
        return list(error.diagnostics)


def with_use(use, version, target=None):
    body = f"{directives.REGISTERS} {use.body}"
    return module(version, target or target_of(version), use.before, body, use.head, use.option)


def unlisted_directives(version, target=None):
    page = coverage_page.page()
    for name, use in directives.USES.items():
        text = with_use(use, version, target)
        if (found := errors(text)) and f"\n| {use.listed} |" not in page and not ptxas(text):
            yield f"{name}: {found[0].message}"


@cache
def candidates():
    """Each form's spellings, and those a word away from a form."""
    examples = {}
    for form in supported_forms():
        for each in spellings(form, 30):
            examples.setdefault(each, form)
    for form in supported_forms():
        for each in (each for each in neighbours(form) if not _UNTRIED.search(each)):
            examples.setdefault(each, form)
    return [example for example in examples.items() if not NEWER.search(example[0])]


def _kernel(version, target, statements):
    """Old versions name their textures. The statements are on lines 6 and on."""
    sizes = ("pred", "b8", "b16", "b32", "b64", *["b128"] * (version >= "8.3"))
    before = ".global .texref t; .global .surfref s;" if version >= "1.5" else ".tex .u32 t;"
    body = " ".join(f".reg .{size} %{size}_<64>;" for size in sizes)
    if version < "3.1":
        named = r"^(?=([ts])(?:ex|ld4|xq|uld|ust|ured|uq)\.)(.*?)\[%b64_\d+"
        statements = [re.sub(named, r"\2[\1", text) for text in statements]
    return module(version, target, before, body + "".join(f" {x}\n" for x in statements))


def accepted(version, target, statements):
    """A last, wrong statement shows that ptxas read them all."""
    output = ptxas(_kernel(version, target, [*statements, "add.s32 %b64_0, 1, 1;"]))
    lines = {int(line) - 6 for line in re.findall(r"line (\d+); error", output)}
    assert len(statements) in lines, output[-1000:]
    return [text for line, text in enumerate(statements) if line not in lines]


@cache
def _is_in_table(decoded):
    """As a supported form or a refused one."""
    return any(form.matches(decoded) for form in forms(decoded.name))


def unlisted_forms(version, target, share=None):
    """test_lowering.py compiles what the table knows. Only a respelt form is compiled here."""
    dialect = header.dialect(header.parse_version(version), target)
    unknown, respelt = [], []
    for spelling, form in random.Random(1).sample(candidates(), share or len(candidates())):
        meant = dialects.respelt(opcode(spelling), dialect)
        if not _is_in_table(meant):
            unknown.append(statement(form, spelling))
        elif meant.spelling != spelling:
            respelt.append(statement(form, spelling))
    yield from (text for text in accepted(version, target, unknown) if not UNDEFINED.match(text))
    valid = accepted(version, target, respelt)
    yield from (error.message for error in errors(_kernel(version, target, valid)))


def main():
    failed = False
    pairs = [(version, target_of(version)) for version in VERSIONS]
    for version, target in [*pairs, ("2.3", "sm_13"), ("9.0", "sm_13")]:
        found = [*unlisted_directives(version, target), *unlisted_forms(version, target)]
        print(f"PTX {version} for {target}: {len(found)} unlisted", *found, sep="\n  ", flush=True)
        failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
