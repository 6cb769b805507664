"""The instruction table agrees with ptxas, and docs/coverage.md with the table."""

import random
import re
import shutil
import subprocess

import pytest

from ptxc import grammar
from ptxc.grammar.forms import forms, table
from ptxc.ir.opcode import opcode
from ptxc.ir.types import TYPES
from tests.grammar import coverage_page
from tests.grammar.statements import (
    FIRST_LINE,
    choices,
    module,
    spell,
    spellings,
    statement,
    supported_forms,
)

needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")
# What came after PTX 9.0, the version that these tests ask ptxas for.
NEWER = re.compile(
    r"clmad|8x4|2pi|readonly|valid_addr|applypriority\.async|fence\.alias|fence\.proxy\.alias\.a"
    r"|add\.sat\.u32|^set\.\w+\.[us]16x2|f32x2\.f16x2|satfinite\.e4m3x2\.bf16x2|cvt\.rn\.bf16x2\.e"
    r"|bulk\.relaxed"
)
# What ptxas lets through although the manual gives it no meaning.
UNDEFINED = re.compile(
    r"(add|sub|mad)c.*(\.sat|16\b)|testp\.f|t(ex|ld4).*\.uni|fence|st\.async|mma.*\.(and|xor)"
    r"|cp.*\.gpu|mma\.sp\S*\.v[24]"
)
# ptxas crashes on some wrong forms of `wmma`, and the others' operands need a valid type.
SKIPPED = re.compile(rf"{NEWER.pattern}|^wmma|^mov\.|\.wide")
NEIGHBOURS = (
    "rn rz rni ftz sat satfinite relu approx lo wide NaN abs uni aligned sync noftz global "
    "shared local relaxed acquire release volatile weak gpu v2 v4 L2::cache_hint"
)
SCALARS = "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64"


def rejected(statements, folder, version="9.0", target="sm_100a"):
    """The statements that ptxas complains of. A last, wrong one shows that it read them all."""
    path = folder / "forms.ptx"
    path.write_text(module([*statements, "add.s32 %b64_0, 1, 1;"], version=version, target=target))
    command = ["ptxas", "-arch", target, "-o", str(folder / "forms.cubin"), str(path)]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    if "Unsupported .version" in output or "is not defined for option" in output:
        pytest.skip("this ptxas is older than CUDA 13")
    lines = {int(line) - FIRST_LINE for line in re.findall(r"line (\d+); error", output)}
    assert len(statements) in lines, output[-1000:]
    return {statements[line] for line in lines if 0 <= line < len(statements)}


@needs_ptxas
def test_ptxas_accepts_every_form(tmp_path):
    examples = {
        form: [statement(form, each) for each in spellings(form, 30) if not grammar.refusal(each)]
        for form in supported_forms()
        if not NEWER.search(spellings(form, 30)[0])
    }
    wrong = rejected([text for texts in examples.values() for text in texts], tmp_path)
    # `shfl` and `vote` without `.sync` ended with PTX 6.3.
    old = [text for text in sorted(wrong) if text.startswith(("shfl", "vote"))]
    wrong -= set(old) - rejected(old, tmp_path, "6.3", "sm_75")
    hopper = [text for text in sorted(wrong) if text.startswith("wgmma")]
    wrong -= set(hopper) - rejected(hopper, tmp_path, target="sm_90a")
    assert [texts[0] for texts in examples.values() if wrong.issuperset(texts)] == []


def neighbours(form):
    """Spellings one word away from the form's plainest."""
    words = [option[0] for option in choices(form) if option[0]]
    yield from (spell(form, [*words, extra]) for extra in NEIGHBOURS.split() if extra not in words)
    for index, word in enumerate(words):
        for other in SCALARS.split() if word in TYPES else [""]:
            yield spell(form, [*words[:index], other, *words[index + 1 :]])


@needs_ptxas
def test_ptxas_rejects_what_the_table_does_not_know(tmp_path):
    candidates = [(form, each) for form in supported_forms() for each in neighbours(form)]
    candidates = [(form, each) for form, each in candidates if not SKIPPED.search(each)]
    unknown = [
        statement(form, spelling)
        for form, spelling in random.Random(1).sample(candidates, 6000)
        if not any(known.matches(opcode(spelling)) for known in forms(form.name))
    ]
    accepted = set(unknown) - rejected(unknown, tmp_path)
    assert len(unknown) > 4000
    assert sorted(text for text in accepted if not UNDEFINED.match(text)) == []


def test_every_refusal_has_a_reason_and_can_be_reached():
    refused = [form for name in table().rows for form in forms(name) if form.refusal]
    for form in refused:
        for spelling in spellings(form, 100):
            reason = table().reasons[form.refusal]
            verdict = grammar.refusal(spelling)
            assert (verdict.message.endswith(reason.why), verdict.help) == (True, reason.advice)
    assert len(refused) > 20


def test_the_coverage_page_is_current():
    assert coverage_page.PAGE.read_text(encoding="utf-8") == coverage_page.page(), (
        "run `make coverage-doc`"
    )
