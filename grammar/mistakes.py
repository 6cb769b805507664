"""Errors found before their place in the file is known, and spelling suggestions for them."""

from __future__ import annotations

from collections.abc import Iterable

from ptxc.diagnostics import Diagnostic

_LONGEST_MESSAGE = 400


class Mistake(Exception):
    """Something wrong in one statement. `near` is the piece of it that the caret should mark."""

    def __init__(self, message: str, help: str = "", near: str = "") -> None:
        super().__init__(message)
        self.message, self.help, self.near = message, help, near

    def at(self, path: str, line: int, column: int, statement: str = "") -> Diagnostic:
        """The error, given where `statement` starts."""
        is_ending = self.near and statement.endswith(self.near)
        offset = len(statement) - len(self.near) if is_ending else statement.find(self.near)
        before = statement[: max(0, offset)]
        if "\n" in before:
            line, column = line + before.count("\n"), len(before) - before.rfind("\n")
        else:
            column += len(before)
        return Diagnostic(_printable(self.message), line, column, _printable(self.help), path)


class Refusal(Mistake):
    """Valid PTX that has no translation."""


def _printable(text: str) -> str:
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[: _LONGEST_MESSAGE // 2]} ... {text[-_LONGEST_MESSAGE // 2 :]}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def closest(word: str, choices: Iterable[str]) -> str:
    """The choice that `word` most likely misspells, or ""."""
    from difflib import SequenceMatcher

    word = word[:200].lower()

    def likeness(choice: str) -> tuple[float, bool]:
        lower = choice[:200].lower()
        swapped = sorted(lower) == sorted(word)
        return SequenceMatcher(None, lower, word).ratio() + 0.2 * swapped, lower[:1] == word[:1]

    best = max(sorted(choices), key=likeness, default="")
    return best if likeness(best)[0] >= 0.6 else ""


def suggestion(word: str, choices: Iterable[str]) -> str:
    match = closest(word, choices)
    return f"did you mean `{match}`?" if match else ""
