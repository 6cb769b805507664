"""Judge what a launch did against what the case recorded."""

from __future__ import annotations

from collections import Counter

import numpy as np

from ptxc.conformance.cases import Case
from ptxc.conformance.exclusions import excluded
from ptxc.conformance.worker import Outcome

SHOWN = 4  # wrong elements shown for a case
_FLOATS = ("f16", "bf16", "f32", "f64")


def bits(data: bytes, element: str) -> np.ndarray:
    return np.frombuffer(data, f"<u{int(element.lstrip('ubf')) // 8}")


def floats(patterns: np.ndarray, element: str) -> np.ndarray:
    with np.errstate(all="ignore"):
        if element == "bf16":
            patterns = patterns.astype("<u4") << 16
        return patterns.view(f"<f{patterns.itemsize}").astype(float)


def verdict(case: Case, outcome: Outcome) -> str:
    """What is wrong; empty if the case passes."""
    if case.aborts:
        return _wrong_abort(case, outcome)
    if outcome.error:
        return f"{outcome.error}\n{outcome.printed[-2000:]}".strip()
    if case.printed is not None:
        want, got = Counter(case.printed.splitlines()), Counter(outcome.printed.splitlines())
        if want != got:
            missing, extra = list(want - got)[:SHOWN], list(got - want)[:SHOWN]
            return f"printed the wrong lines\nmissing {missing}\nextra   {extra}"
    for index, (arg, data) in enumerate(zip(case.args, outcome.after, strict=True)):
        if arg.expected in (None, data):
            continue
        if wrong := _wrong_elements(case, index, arg.expected, data):
            return wrong
    return ""


def _wrong_abort(case: Case, outcome: Outcome) -> str:
    if not outcome.aborted:
        return outcome.error or "the launch should have failed"
    # The runtime adds words of its own.
    wanted = (case.printed or "").splitlines()
    if missing := [line for line in wanted if line not in outcome.printed]:
        return f"did not print {missing[:SHOWN]}\n{outcome.printed[-2000:]}".strip()
    return ""


def _wrong_elements(case: Case, index: int, expected: bytes, data: bytes) -> str:
    element = case.args[index].element
    want, got = bits(expected, element), bits(data, element)
    wrong = np.flatnonzero(~(_agree(want, got, element, case) | excluded(case, index)))
    if not wrong.size:
        return ""
    lines = [f"arg {index}: {wrong.size} of {want.size} wrong"]
    for at in wrong[:SHOWN]:
        line = f"[{at}] want {_show(want, at, element)}, got {_show(got, at, element)}"
        lines.append(line + _inputs(case, at, want.size))
    return "\n".join(lines)


def _agree(want: np.ndarray, got: np.ndarray, element: str, case: Case) -> np.ndarray:
    same: np.ndarray = want == got
    if element not in _FLOATS:
        return same
    with np.errstate(all="ignore"):
        a, b = floats(want, element), floats(got, element)
        same |= np.isnan(a) & np.isnan(b)  # PTX leaves NaN payloads unspecified
        finite = np.isfinite(a) & np.isfinite(b)
        if case.ulps:
            same |= finite & (np.maximum(want, got) - np.minimum(want, got) <= case.ulps)
        if case.atol:
            same |= finite & (np.abs(a - b) <= case.atol)
    return same


def _inputs(case: Case, at: int, count: int) -> str:
    """The inputs of the thread that wrote element `at`, where each thread has its own."""
    threads = int(np.prod(case.grid + case.block))
    if count % threads:
        return ""
    thread, shown = at // (count // threads), []
    for arg in case.args:
        given = bits(arg.data, arg.element)
        if arg.is_buffer and arg.expected is None and not arg.image:
            each = given.size // threads
            if each in (1, 2) and given.size == each * threads:
                own = range(thread * each, (thread + 1) * each)
                shown.append(":".join(_show(given, k, arg.element) for k in own))
    return f"; thread {thread} had {', '.join(shown[:8])}" if shown else ""


def _show(patterns: np.ndarray, at: int, element: str) -> str:
    text = f"{patterns[at]:#x}"
    if element in _FLOATS:
        text += f" ({floats(patterns[at : at + 1], element)[0]:.9g})"
    return text
