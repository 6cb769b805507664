"""The body of a function that the policy forwards: which function it calls, and with what."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ptxc.runtime.api.conversions import Conversions, UnprovedError
from ptxc.runtime.api.facts import Field, Function, plain_name, revision
from ptxc.runtime.api.interface import Interface
from ptxc.runtime.api.policy import Statement
from ptxc.runtime.api.scope import is_integer
from ptxc.runtime.exports import DRIVER

_OPTIONS = ("in", "out", "inout", "needs", "drop")


@dataclass(frozen=True)
class _Callee:
    name: str
    function: Function
    status: str | None  # C with a `{}` for the call; None for a function of the same library


@dataclass
class _Call:
    locals: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)  # each of these gives a status
    arguments: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


class Forwarder:
    def __init__(self, interface: Interface, conversions: Conversions) -> None:
        self.interface, self.conversions, self.scope = interface, conversions, interface.scope
        self._revisions: dict[str, list[str]] = {}
        for name in sorted(interface.driver.functions, key=revision, reverse=True):
            self._revisions.setdefault(revision(name)[0], []).append(name)

    def body(self, name: str, function: Function, rule: Statement) -> str:
        """Its parameters are a0, a1 and so on."""
        if unknown := [each for each in rule.options if each.partition("=")[0] not in _OPTIONS]:
            rule.refuse(f"{unknown[0]} is no option")
        problems = []
        for callee in self._candidates(name, rule):
            try:
                return self._text(self._call(function, callee, rule), function, callee, rule)
            except UnprovedError as error:
                problems.append(f"{callee.name}: {error}")
        raise UnprovedError("; ".join(problems) or "no function of that name works")

    def guarded(self, rule: Statement, steps: list[str]) -> str:
        """A statement that returns the first error of the library's check and of the steps."""
        settings = self.interface.settings
        needs = rule.option("needs") or settings.get("needs")
        chain = " ?: ".join([f"{needs}()", *steps] if needs else steps or ["0"])
        return f"return {settings.get('leave', '')}({chain});"

    def _candidates(self, name: str, rule: Statement) -> list[_Callee]:
        interface, policy = self.interface, self.interface.policy
        if own := interface.own.functions.get(rule.target):
            if plain_name(rule.target) == name or not policy.works(rule.target):
                rule.refuse(f"{name} is forwarded to {rule.target}, which does not do the work")
            return [_Callee(rule.target, own, None)]
        ours, _, theirs = interface.settings.get("prefix", "").partition(">")
        target = rule.target or theirs + revision(name)[0].removeprefix(ours)
        for backend, api in interface.backends.items():
            if target in api.functions:
                status = interface.settings.get("status")
                around = f"{status}({{}})" if status else f'from_{backend.api}({{}}, "{name}")'
                return [_Callee(target, api.functions[target], around)]
        if interface.backends:
            return []
        # The newest revision that fits serves, so one line covers each version of the runtime.
        names = self._revisions.get(target) or {target} & interface.driver.functions.keys()
        working = filter(DRIVER.policy.works, names)
        return [_Callee(each, interface.driver.functions[each], "{}") for each in working]

    def _given(self, function: Function, callee: _Callee, rule: Statement) -> list[int | str]:
        """For each of the callee's parameters, the number of ours, or a constant."""
        ours = [each.name for each in function.parameters]
        dropped = rule.option("drop").split(",")
        named = {*dropped, *rule.arguments}
        given: list[int | str] = []
        for word in rule.arguments or ("*",):
            rest = [index for index, name in enumerate(ours) if name not in named]
            given += rest if word == "*" else [ours.index(word) if word in ours else word]
        theirs = [each.name.lower() for each in callee.function.parameters]
        if len(given) != len(theirs):
            raise UnprovedError(f"it takes {len(theirs)} arguments, not {len(given)}")
        for index, name in enumerate(ours):
            if index not in given and name not in dropped:
                raise UnprovedError(f"{name} is lost; drop={name} says that it is only a hint")
            is_there = not rule.arguments and index in given and name.lower() in theirs
            if is_there and theirs[given.index(index)] != name.lower():
                raise UnprovedError(f"it has {name} in another place; list the arguments")
        return given

    def _call(self, function: Function, callee: _Callee, rule: Statement) -> _Call:
        call = _Call()
        if callee.status is None:
            if not self.conversions.is_identical(callee.function.result, function.result):
                raise UnprovedError("the results differ")
        elif not all(self.scope.enum(each.result) for each in (function, callee.function)):
            raise UnprovedError("one of them returns no status")
        given = self._given(function, callee, rule)
        for source, wanted in zip(given, callee.function.parameters, strict=True):
            if isinstance(source, str):
                call.arguments.append(self._constant(source, wanted))
                continue
            try:
                self._pass(call, f"a{source}", function.parameters[source].type, wanted.type, rule)
            except UnprovedError as error:
                raise UnprovedError(f"for {function.parameters[source].name}, {error}") from None
        return call

    def _constant(self, word: str, wanted: Field) -> str:
        resolved, enum = self.scope.resolve(wanted.type), self.scope.enum(wanted.type)
        if enum:
            fits = word in dict(enum.members)
        elif word == "NULL":
            fits = resolved.endswith("*")
        else:
            fits = is_integer(resolved) and bool(re.fullmatch(r"-?\d+|(cu|hip|CU|HIP)\w+", word))
        if not fits:
            raise UnprovedError(f"{word} is no parameter, and no value for {wanted.name}")
        return word

    def _pass(self, call: _Call, name: str, ours: str, theirs: str, rule: Statement) -> None:
        scope, local = self.scope, f"b{len(call.arguments)}"
        try:
            converter = self.conversions.function_for(ours, theirs)
        except UnprovedError:
            if not all(scope.resolve(each).endswith("*") for each in (ours, theirs)):
                raise
            ours, theirs = (scope.resolve(each)[:-1] for each in (ours, theirs))
            return self._point(call, name, ours, theirs, rule)
        if converter:
            call.locals.append(scope.declare(theirs.removesuffix("!"), local))
            call.before.append(f"{converter}(&{local}, {self._operand(name, ours)})")
            call.arguments.append(local)
        elif scope.record(ours) or scope.record(theirs):
            pun = f"union {{ {scope.declare(ours, 'a')}; {scope.declare(theirs, 'b')}; }}"
            call.arguments.append(f"({pun}){{{name}}}.b")
        else:
            call.arguments.append(f"({scope.declare(theirs)}){name}")

    def _operand(self, value: str, type_: str) -> str:
        """A converter takes a structure by its address."""
        return f"&{value}" if self.scope.record(type_) else value

    def _point(self, call: _Call, name: str, ours: str, theirs: str, rule: Statement) -> None:
        """No type tells whether a pointer is to one value or to many, so the policy must."""
        scope, local, options = self.scope, f"b{len(call.arguments)}", set(rule.options)
        writes = not ours.endswith("!") and bool(options & {"out", "inout"})
        reads = "inout" in options or ("in" in options and not writes)
        if not scope.size(ours) or not scope.size(theirs):
            raise UnprovedError(f"nothing says how {ours}* becomes {theirs}*")
        if not reads and not writes:
            raise UnprovedError(f"{ours} is not {theirs}; if it is one value, say in, out or inout")
        there = self.conversions.function_for(ours, theirs) if reads else ""
        back = self.conversions.function_for(theirs, ours) if writes else ""
        if not there and not back and scope.size(ours) == scope.size(theirs):
            return call.arguments.append(f"(void *){name}")
        call.locals.append(f"{scope.declare(theirs.removesuffix('!'), local)} = {{0}}")
        call.arguments.append(f"{name} ? &{local} : NULL")
        if reads:
            step = f"{there}(&{local}, {self._operand(f'*{name}', ours)})"
            call.before.append(f"({name} ? {step if there else f'{local} = *{name}, 0'} : 0)")
        if writes:
            step = f"{back}({name}, {self._operand(local, theirs)})"
            call.after.append(f"({name} ? {step if back else f'*{name} = {local}, 0'} : 0)")

    def _text(self, call: _Call, function: Function, callee: _Callee, rule: Statement) -> str:
        made = f"{callee.name}({', '.join(call.arguments)})"
        if callee.status is not None:
            ending = self.guarded(rule, [*call.before, callee.status.format(made), *call.after])
        elif call.before or call.after:
            raise UnprovedError("within one library, nothing is converted")
        else:
            ending = f"{made};" if function.result == "void" else f"return {made};"
        return " ".join([*(f"{each};" for each in call.locals), ending])
