"""Rewrite files of runtime_stub/facts/ from the vendors' headers. By default, all of them."""

from __future__ import annotations

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ptxc.runtime.api import facts
from ptxc.runtime.api.facts import Constant, Enum, Fact, Function, Twin
from tools.facts.packages import Debian
from tools.facts.reading import Reading
from tools.facts.sources import SOURCES, Release, Source

Facts = dict[str, Fact]


def _read(source: Source, release: Release) -> Facts:
    flags = [f"-I{package.include_folder()}" for package in release]
    text = "".join(f"#include <{name}>\n" for name in source.headers.split())
    found: Facts = {}
    for mode in source.modes:
        reading = Reading(text, [*flags, *mode.split()], source.own, source.left_out)
        # NVIDIA's libraries are known by their symbols, and AMD's by what a program would write.
        kept = (Constant, Function) if isinstance(release[0], Debian) else (Constant,)
        macros = {name: fact for name, fact in reading.macros.items() if isinstance(fact, kept)}
        found = reading.facts | macros | found
    if source is SOURCES["cuda"]:
        found |= _dated(found, release)
    return found


def _dated(found: Facts, release: Release) -> Iterator[tuple[str, Fact]]:
    """The driver's headers have a typedef for each revision, named for the version it came in."""
    texts = (path.read_text() for path in release[0].include_folder().glob("cuda*Typedefs.h"))
    dates, forms = defaultdict(set), defaultdict(list)
    for name, since in re.findall(r"\*\s*PFN_(cu\w+?)_v(\d{4,})\)", "".join(texts)):
        dates[name].add(int(since))
    for name, fact in sorted(found.items(), key=lambda each: facts.revision(each[0])):
        if isinstance(fact, Function) and not name.endswith(facts.TWINS):
            forms[facts.revision(name)[0]].append((name, fact))
    for base, revisions in forms.items():
        # The oldest revisions may have no typedef.
        for (name, fact), since in zip(revisions[::-1], sorted(dates[base])[::-1], strict=False):
            yield name, replace(fact, since=since)


def _merged(earlier: Facts, later: Facts) -> Facts:
    merged = earlier | later
    for name, old in earlier.items():
        if isinstance(old, Enum) and isinstance(new := merged[name], Enum):
            merged[name] = Enum(tuple((dict(old.members) | dict(new.members)).items()))
    return merged


def _shortened(name: str, version: Facts, newest: Facts) -> Fact:
    """So that a function whose parameters were only renamed takes one line."""

    def types(fact: Fact | None) -> list[str]:
        return [each.type for each in fact.parameters] if isinstance(fact, Function) else []

    fact, other = version[name], newest.get(name)
    if name.endswith(facts.TWINS) and facts.plain_name(name) in version:
        return Twin()
    if isinstance(fact, Function) and isinstance(other, Function) and types(fact) == types(other):
        return replace(fact, parameters=other.parameters)
    return fact


def _text(source: Source) -> str:
    read: dict[int, Facts] = {}
    for version, releases in source.versions.items():
        for release in releases:
            read[version] = _merged(read.get(version, {}), _read(source, release))
    lines = defaultdict(list)
    for version, found in read.items():
        for name in found:
            fact = _shortened(name, found, read[max(read)])
            if source.rename and isinstance(fact, Function):
                fact = replace(fact, symbol=name)
            lines[name, facts.spelled(name, fact)].append(str(version))
    text = "".join(
        f"{'*' if len(versions) == len(read) else ','.join(versions)} {line}\n"
        for (_, line), versions in sorted(lines.items())
    )
    if source.rename:
        old, new = source.rename
        text = re.sub(rf"(?<![=\w]){old}", new, text).replace(f" {old.upper()}", f" {new.upper()}")
    heading = "# `make facts` writes this from the headers that tools/facts/sources.py names."
    return f"{heading}\nversions {' '.join(map(str, read))}\n{text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apis", nargs="*", metavar="API", help=" ".join(SOURCES))
    chosen = parser.parse_args().apis or list(SOURCES)
    if unknown := set(chosen) - set(SOURCES):
        parser.error(f"no such API: {' '.join(sorted(unknown))}")
    for api in chosen:
        (facts.FOLDER / f"{api}.txt").write_text(_text(SOURCES[api]))


if __name__ == "__main__":
    main()
