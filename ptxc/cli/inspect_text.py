"""`ptxc inspect`'s findings for a reader: what stops the program first, the verdict last."""

from __future__ import annotations

import textwrap
from typing import Any

from ptxc.cli.listing import line
from ptxc.cli.terminal import count
from ptxc.diagnostics import demangle

_NAMED = 10  # kernels, for each module or cause


def show(document: dict[str, Any]) -> None:
    for program in document["programs"]:
        if program["static_runtime"]:
            line(
                f"{program['path']} links the CUDA runtime statically, which the stub cannot serve."
            )
            line("  Its kernels compile but will not run. A build with `nvcc -cudart shared` will.")
    for program in document["programs"]:
        _program(program)
    if not document["modules"]:
        line("No CUDA device code was found.")
        return
    for module in document["modules"]:
        _module(module)
    if bare := document["machine_code_only"]:
        line(f"\nMachine code only, which cannot be compiled: {count(len(bare), 'module')}")
        for module in bare:
            line(f"  {module['name']}{_allowed(module)}")
        line(f"  help: `nvcc {document['nvcc_flag']}` adds PTX")
    for refusal in document["refusals"]:
        _refusal(refusal["cause"], refusal["kernels"])
    kernels, refused = document["kernels"], document["refused_kernels"]
    modules = count(len(document["modules"]), "module")
    verdict = f"{refused:,} would be refused" if refused else "none would be refused"
    verdict += f", but there is no PTX in {count(len(bare), 'module')}" if bare else ""
    line(f"\n{document['arch']}: {count(kernels, 'kernel')} in {modules}; {verdict}")
    if document["errors"]:
        line(f"{count(len(document['errors']), 'error')} kept some input from being judged")
    elif document["checked_kernels"] < kernels:
        checked = count(document["checked_kernels"], "kernel")
        line(f"{checked} stood for those with the same instructions; --thorough checks each")


def _program(program: dict[str, Any]) -> None:
    needs = ", ".join(program["libraries"]) or "no CUDA library by name"
    line(f"{program['path']} needs {needs}; {count(len(program['imports']), 'CUDA import')}")
    if program["kind"] == "pe":
        line("  It is a Windows binary: its kernels compile, but the stub runs on Linux only.")
        return
    for label, field in (("libraries", "missing_libraries"), ("imports", "missing_imports")):
        if program[field]:
            text = f"{label} that the stub lacks: {', '.join(program[field])}"
            line(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    "))


def _module(module: dict[str, Any]) -> None:
    facts = []
    if module["target"]:
        facts += [count(len(module["kernels"]), "kernel")]
        facts += [f"PTX {module['ptx_version']} for {module['target']}"]
        if others := [each for each in module["ptx_targets"] if each != module["target"]]:
            facts += [f"other PTX for {' '.join(others)}"]
    if module["machine_code"]:
        facts += [f"machine code for {' '.join(module['machine_code'])}"]
    if module["link"]:
        facts += ["relocatable"]
    line(f"{module['name']}: {', '.join(facts) or 'no code that can be read'}")
    for name in module["kernels"][:_NAMED]:
        line(f"  {_shortened(demangle(name))}")
    _more(module["kernels"])


def _refusal(cause: str, kernels: list[dict[str, Any]]) -> None:
    line(f"\nRefused, {count(len(kernels), 'kernel')}: {cause}")
    for kernel in sorted(kernels, key=lambda kernel: kernel["allowed"])[:_NAMED]:
        line(f"  {kernel['path']}:{kernel['line']}: {kernel['demangled']}{_allowed(kernel)}")
    _more(kernels)
    if kernels[0]["help"]:
        line(f"  help: {kernels[0]['help']}")


def _more(kernels: list[Any]) -> None:
    if len(kernels) > _NAMED:
        line(f"  and {len(kernels) - _NAMED:,} more, which --json lists")


def _allowed(entry: dict[str, Any]) -> str:
    return " (allowed)" if entry["allowed"] else ""


def _shortened(name: str) -> str:
    return name if len(name) <= 118 else name[:115] + "..."
