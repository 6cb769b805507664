"""What the stub does for each function of a library, as runtime_stub/policy/ decides it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NoReturn

from ptxc.diagnostics import ToolchainError
from ptxc.runtime.api import facts
from ptxc.runtime.api.facts import Function, plain_name

FOLDER = facts.FOLDER.with_name("policy")
WORKING = ("forward", "custom", "hint")
_WITH_REASON = ("hint", "unsupported", "foreign")
_STATEMENT = re.compile(
    r"(?P<keyword>\w+) (?P<names>.+?)(?: -> (?P<target>[^ (]+?)(?:\((?P<arguments>.*)\))?)?"
    r"(?: with (?P<options>[^:]+))?(?:: (?P<reason>.+))?"
)
_WILD = re.compile(r"(\{[^}]*\}|\*)")


@dataclass(frozen=True)
class Statement:
    place: str
    keyword: str
    names: tuple[str, ...]
    target: str = ""
    arguments: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    reason: str = ""

    def refuse(self, problem: str) -> NoReturn:
        raise ToolchainError(f"{self.place}: {problem}")

    def option(self, key: str) -> str:
        given = (each.partition("=") for each in self.options)
        return next((value for name, _, value in given if name == key), "")

    def pairs(self) -> Iterator[tuple[str, str]]:
        for left, _, right in (word.partition("=") for word in self.names):
            if not right:
                self.refuse(f"{left} is not a pair A=B")
            yield left, right


@dataclass
class Policy:
    """Of one version of one library."""

    functions: dict[str, Function | None]  # all that it exports; None where no header tells
    rules: dict[str, Statement] = field(default_factory=dict)  # a twin may have none
    types: dict[str, Statement] = field(default_factory=dict)
    same: dict[tuple[str, str], Statement] = field(default_factory=dict)
    converters: dict[tuple[str, str], Statement] = field(default_factory=dict)
    maps: dict[tuple[str, str], Statement] = field(default_factory=dict)
    renamed: dict[tuple[str, str], Statement] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)

    def rule(self, name: str) -> Statement:
        return self.rules.get(name) or self.rules[plain_name(name)]

    def works(self, name: str) -> bool:
        return self.rule(name).keyword in WORKING


def parse(text: str, file: str) -> Iterator[Statement]:
    """A statement goes on over the indented lines that follow it."""
    text = re.sub(r"#.*", "", text)
    for block in re.finditer(r"^\S.*(?:\n[ \t].*)*", text, re.MULTILINE):
        line = text.count("\n", 0, block.start()) + 1
        found = _STATEMENT.fullmatch(" ".join(block[0].split()))
        if not found:
            raise ToolchainError(f"{file}:{line}: this is no statement")
        parts = found.groupdict("")
        yield Statement(
            f"{file}:{line}",
            parts["keyword"],
            tuple(parts["names"].split()),
            parts["target"],
            tuple(parts["arguments"].replace(",", " ").split()),
            tuple(parts["options"].split()),
            parts["reason"],
        )


@cache
def statements(pattern: str) -> list[Statement]:
    paths = sorted(FOLDER.glob(pattern))
    return [s for path in paths for s in parse(path.read_text(), f"{path.parent.name}/{path.name}")]


def _matches(word: str, names: dict[str, Function | None]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each name that the word covers, and what stood for its braces and stars."""
    parts = _WILD.split(word)
    if "*" not in word:
        choices = [part[1:-1].split(",") if part[:1] == "{" else [part] for part in parts]
        for chosen in itertools.product(*choices):
            if (name := "".join(chosen)) in names:
                yield name, chosen[1::2]
        return
    pattern = re.compile(word.translate(str.maketrans({"*": "(.*)", "{": "(", "}": ")", ",": "|"})))
    for name in names:
        if name == plain_name(name) and (found := pattern.fullmatch(name)):
            yield name, found.groups()


def _bound(statement: Statement, groups: tuple[str, ...]) -> Statement:
    if "$" not in statement.target:
        return statement
    target = re.sub(r"\$(\d)", lambda each: groups[int(each[1]) - 1], statement.target)
    return replace(statement, target=target)


def _decide(policy: Policy, rules: list[Statement], version: int) -> None:
    """A name prevails over braces, and those over stars. Of two with stars, the longer does."""
    ranks: dict[str, tuple[int, int]] = {}
    tied: dict[str, Statement] = {}
    for statement in rules:
        if bool(statement.reason) != (statement.keyword in _WITH_REASON):
            statement.refuse(f"a reason goes with {', '.join(_WITH_REASON)}, and with no other")
        for word, _, versions in (each.partition("@") for each in statement.names):
            found = list(_matches(word, policy.functions))
            if not found:
                statement.refuse(f"{word} is no function of this library")
            if versions and str(version) not in versions.split(","):
                continue
            rank = (0, len(_WILD.sub("", word))) if "*" in word else (1 + ("{" not in word), 0)
            for name, groups in found:
                if rank == ranks.get(name) and policy.rules[name].place != statement.place:
                    tied[name] = statement
                elif rank > ranks.get(name, (-1, 0)):
                    ranks[name], policy.rules[name] = rank, _bound(statement, groups)
                    tied.pop(name, None)
    for name, statement in tied.items():
        statement.refuse(f"{name} also has a policy at {policy.rules[name].place}")


def build(given: list[Statement], api: facts.Api, version: int) -> Policy:
    policy, rules = Policy(dict(api.functions)), []
    tables = {
        "same": policy.same,
        "convert": policy.converters,
        "map": policy.maps,
        "rename": policy.renamed,
    }
    for statement in given:
        if statement.keyword in (*WORKING, *_WITH_REASON):
            rules.append(statement)
        elif statement.keyword in tables:
            tables[statement.keyword] |= dict.fromkeys(statement.pairs(), statement)
        elif statement.keyword == "type":
            policy.types |= dict.fromkeys(statement.names, statement)
        elif statement.keyword == "set":
            policy.settings |= statement.pairs()
        elif statement.keyword == "export":
            policy.functions |= {n: api.functions.get(plain_name(n)) for n in statement.names}
        else:
            statement.refuse(f"{statement.keyword} is no kind of statement")
    _decide(policy, rules, version)
    undecided = (name for name in policy.functions if name not in policy.rules)
    if missing := [name for name in undecided if plain_name(name) not in policy.rules]:
        raise ToolchainError(f"runtime_stub/policy/ has no policy for {' '.join(missing)}")
    return policy


@cache
def load(api: str, version: int) -> Policy:
    """Every library has the driver's handles, so it takes the driver's `type` statements too."""
    shared = [each for each in statements("cuda/*.txt") if each.keyword == "type"]
    own = [*statements("common.txt"), *shared, *statements(f"{api}/*.txt")]
    return build(own, facts.load(api, version), version)
