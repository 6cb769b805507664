"""The verdict on one PTX file, as text for people and as JUnit XML for CI."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import ptxc
from ptxc.diagnostics import demangle
from ptxc.reference import files
from ptxc.reference.comparison import Change, compare
from ptxc.targets import Target

_MOST_LINES = 24  # of the diff of one function
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Verdict(NamedTuple):
    source: Path
    problem: str = ""  # none if the check passed
    details: str = ""


def judge(source: Path, source_lines: list[str], llvm: str, target: Target) -> Verdict:
    path = files.path_to_read(source, target)
    if not path.is_file():
        return Verdict(source, f"the reference {path} is missing", "  help: --update writes it")
    reference = files.read(path)
    changes = compare(reference.text, llvm)
    if not changes:
        return Verdict(source)
    lines = []
    for name, each in changes.items():
        lines.append(f"  in {demangle(name.removeprefix('@'))}:")
        lines += _diff(each, source, source_lines)
    if reference.version not in ("", ptxc.__version__):
        versions = f"written by ptxc {reference.version}, and this is ptxc {ptxc.__version__}"
        lines.append(f"  note: ptxc's version has changed: the reference was {versions}")
        lines.append("  help: if the PTX is as it was, that is the cause; --update accepts it")
    if reference.target not in ("", target.name):
        lines.append(f"  note: the reference is for {reference.target}, not {target.name}")
    return Verdict(source, f"differs from {path}", "\n".join(lines))


def _diff(changes: list[Change], source: Path, source_lines: list[str]) -> list[str]:
    lines: list[str] = []
    for change in changes:
        places = [f"{source}:{n}: {files.quote(source_lines, n)}" for n in change.origins]
        lines += _at_most(places, 3)
        lines += _at_most([f"- {line.text.strip()}" for line in change.removed], _MOST_LINES // 3)
        lines += _at_most([f"+ {line.text.strip()}" for line in change.added], _MOST_LINES // 3)
    return [f"    {line}" for line in _at_most(lines, _MOST_LINES)]


def _at_most(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most + 1 else [*lines[:most], f"... {len(lines) - most} more"]


def junit(verdicts: list[Verdict], target: Target) -> bytes:
    name = f"ptxc check {target.name}"
    counts = {
        "tests": str(len(verdicts)),
        "failures": str(sum(bool(verdict.problem) for verdict in verdicts)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
    for verdict in verdicts:
        source, problem, details = (_NOT_XML.sub("?", str(part)) for part in verdict)
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=source, file=source)
        if problem:
            ElementTree.SubElement(case, "failure", message=problem).text = details
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
