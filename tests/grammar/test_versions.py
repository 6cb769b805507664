"""A share of versions.py, and what old PTX means where no recording can show it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ptxc
from ptxc import grammar
from ptxc.grammar import dialects
from tests.conformance.generator.form import BLOCK, Form
from tests.conformance.generator.old_ptx import as_of_its_version, header
from tests.conformance.runner import Runner, default_targets
from tests.grammar import coverage_page, directives, versions
from tests.grammar.reading import cut

needs_ptxas = pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")
CUDA_13 = needs_ptxas.args[0] or not versions.ptxas(versions.module("9.0", "sm_90"))
needs_cuda_13 = pytest.mark.skipif(not CUDA_13, reason="this ptxas is older than CUDA 13")


@needs_ptxas
@needs_cuda_13
def test_each_directive_that_ptxas_accepts_compiles_or_is_listed():
    page, wrong = coverage_page.page(), {}
    for name, use in directives.USES.items():
        text = versions.with_use(use, use.version)
        found = versions.errors(text)
        is_listed = bool(use.listed) and f"\n| {use.listed} |" in page
        if (complaint := versions.ptxas(text)) or bool(found) != is_listed:
            wrong[name] = complaint or found
    assert wrong == {}


@needs_ptxas
@needs_cuda_13
@pytest.mark.parametrize(
    ("version", "target", "share"),
    [("1.3", "sm_13", 1500), ("3.1", "sm_35", 1500), ("9.0", "sm_100a", 6000)],
)
def test_each_form_that_ptxas_accepts_compiles_or_is_listed(version, target, share):
    assert list(versions.unlisted_forms(version, target, share)) == []


@needs_ptxas
def test_the_search_sees_a_form_that_is_lost(monkeypatch):
    monkeypatch.setattr(dialects, "_with_rounding", lambda decoded, dialect: decoded)
    some = [each for each in versions.candidates() if each[0].startswith("mad.f")]
    monkeypatch.setattr(versions, "candidates", lambda: some)
    assert [text.split()[0] for text in versions.unlisted_forms("2.3", "sm_20")] == ["mad.f32"]


def old(body, before="", version="2.1"):
    return versions.module(version, "sm_20", before, f"{directives.REGISTERS} {body}")


@pytest.mark.parametrize("version", ["2.1", "8.0"])
@pytest.mark.parametrize(
    "body",
    [
        "st.global.u32 [%r], 7;",
        "ld.u32 %r, [%r+4];",
        "atom.global.add.u32 %r, [%r], 1;",
        "prefetch.L2 [%r];",
        "mov.u32 %r, g;",
        "mov.u32 %r, g+4;",
        "cvta.shared.u32 %r, s;",
        "cvta.to.global.u32 %r, %r;",
    ],
)
def test_a_global_or_generic_address_in_32_bits_is_refused(body, version):
    [error] = versions.errors(old(body, ".global .u32 g[2]; .shared .u32 s;", version))
    assert "addresses on AMD GPUs have 64 bits" in error.message
    assert (error.line, error.help) == (6, "build the PTX for a 64-bit host (`nvcc -m64`)")


def test_a_32_bit_heap_is_refused():
    before = ".extern .func (.param .b32 r) malloc(.param .b32 size);"
    first, *_ = versions.errors(old("call (%r), malloc, (%r);", before))
    assert (first.line, "32-bit addresses" in first.message) == (6, True)


def test_a_modules_register_starts_at_zero_and_follows_recursive_and_indirect_calls():
    before = """.reg .u32 %sum;
    .func down(.reg .u32 %n) { .reg .pred %p; add.u32 %sum, %sum, %n; setp.ne.u32 %p, %n, 0;
        sub.u32 %n, %n, 1; @%p call down, (%n); ret; }
    .func idle(.reg .u32 %n) { ret; }
    .func (.reg .u32 %r) twice { add.u32 %r, %sum, %sum; mov.u32 %sum, 0; ret; }
    .global .u64 table[2] = {down, idle};"""
    body = (
        "and.b32 %t, %x, 1; mov.u64 %at, table; mad.wide.u32 %at, %t, 8, %at;"
        "ld.global.u64 %at, [%at]; and.b32 %t, %x, 7; call %at, (%t), table; call down, (2);"
        "call (%sum), twice; mov.u32 %o0, %sum;"
    )
    form = Form("sums", "old", body, ["u32"], [], threads=BLOCK, header=header("2.3", "sm_20"))
    made = as_of_its_version(form, 1, before)
    sums = np.array([3 + (x % 2 == 0) * sum(range(x % 8 + 1)) for x in range(BLOCK)], "<u4")
    made = replace(made, args=(replace(made.args[0], expected=(2 * sums).tobytes()),))
    with Runner(default_targets()[-1]) as runner:
        assert [result.problem for result in runner.run([made])] == [""]


def test_each_linked_module_keeps_its_own_dialect():
    function = ".visible .func (.reg .f32 r) {}(.reg .f32 a) {{ add.f32 r, a, a; ret; }}"
    parts = [
        cut(f".version {version}\n.target {target}\n{function.format(target)}")
        for version, target in (("1.4", "sm_13"), ("8.0", "sm_80"))
    ]
    read = grammar.read(grammar.link(parts))
    sums = {f.name: f.blocks[0].instructions[0].opcode.spelling for f in read.functions}
    assert sums == {"sm_13": "add.ftz.f32", "sm_80": "add.f32"}


def test_a_file_that_ends_after_a_functions_head_is_cut_short():
    with pytest.raises(ptxc.PtxError, match="expected the function's name, parameters and body"):
        cut(".version 2.3\n.target sm_20\n.func f(.reg .u32 a)\n")
    assert not cut(".version 2.3\n.target sm_20\n.extern .func f(.reg .u32 a)\n").items[0].defined


@pytest.mark.parametrize(
    ("before", "body", "message"),
    [
        (".global .surfref s;", "txq.width.b32 %r, [s];", "must be a `.texref` or a 64-bit"),
        (".global .u64 t;", directives.fetch("t"), "must be a `.texref` or a 64-bit"),
        ("", directives.fetch("%r"), "must be a `.texref` or a 64-bit"),
        (".global .texref t;", directives.fetch("t, t"), "a texture with a sampler"),
        (".global .texref t;", "ld.global.u64 %a, [t];", "an address in memory"),
        (".const .texref t;", "", "must be in `.global`"),
        ("", ".global .texref t;", "outside functions"),
        ("", ".reg .texref t;", "a register cannot be a .texref"),
        (".global .texref t = { widht = 1 };", "", "unknown field `widht`"),
        (".global .texref t = { filter_mode = wrap };", "", "cannot have this value"),
        (".global .texref t = 3;", "", "names its fields"),
        (".func f(.param .b8 a[]) { ret; }", "call f, (%r);", "takes a `.param` array"),
        (".entry j(.param .b8 a[]) { ret; }", "", "needs a length"),
    ],
)
def test_a_wrong_use_is_named(before, body, message):
    [error] = versions.errors(old(body, before))
    assert message in error.message
