"""The instruction table agrees with ptxas, and docs/coverage.md with the table."""

import re
import shutil
import subprocess

import pytest

from ptxc import grammar
from ptxc.grammar.forms import forms, table
from tests.grammar import coverage_page
from tests.grammar.statements import (
    FIRST_LINE,
    NEWER,
    module,
    spellings,
    statement,
    supported_forms,
)

needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")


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
