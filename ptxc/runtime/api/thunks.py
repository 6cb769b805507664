"""Write the C of every function of a library that its own sources do not define."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ptxc.runtime.api.conversions import Conversions, UnprovedError
from ptxc.runtime.api.facts import Function, plain_name
from ptxc.runtime.api.forwarding import Forwarder
from ptxc.runtime.api.interface import Interface
from ptxc.runtime.exports import DRIVER, Backend

_STREAM = "CUstream_st*"


def thunks(interface: Interface) -> str:
    """The forwards, the hints and the twins, the tables of AMD's functions, and their statuses."""
    policy, library = interface.policy, interface.library
    scopes = [interface.scope, interface.old_scope][: 1 + bool(interface.old)]
    conversions = Conversions(policy, scopes, interface.backend_of)
    forwarder = Forwarder(interface, conversions)
    backends = [line for b in interface.backends for line in _backend(interface, conversions, b)]
    bodies, custom = [], []
    for name in filter(policy.works, sorted(policy.functions)):
        function, rule = policy.functions[name], policy.rule(name)
        if function is None:
            rule.refuse(f"no header declares {name}")
        if name in policy.rules and rule.keyword == "custom":
            custom.append(f"(void *){name},")
            continue
        try:
            body = _body(forwarder, name, function)
        except UnprovedError as error:
            if name not in interface.own.borrowed:
                rule.refuse(f"in {library.soname}, {name} cannot be forwarded: {error}")
            # No program of this version calls it.
            body = f'return ptxc_unsupported("{name}"), {interface.settings["unsupported"]};'
        scope = interface.scope
        listed = (scope.declare(each.type, f"a{i}") for i, each in enumerate(function.parameters))
        head = scope.declare(function.result, f"{name}({', '.join(listed) or 'void'})")
        bodies.append(f"EXPORT {head} {{ {body} }}")
    include = interface.settings.get("header", "common/libcuda.h")
    lines = [f'#include "{include}"', '#pragma GCC diagnostic ignored "-Wunused-parameter"']
    lines += [*conversions.code, *backends, *bodies]
    # The linker names a custom function that nothing defines.
    lines += ["__attribute__((used)) static void *const CUSTOM[] = {", *custom, "NULL};"]
    if library is DRIVER:
        lines += _entry_points(interface)
    return "\n".join(lines) + "\n"


def _body(forwarder: Forwarder, name: str, function: Function) -> str:
    policy, scope = forwarder.interface.policy, forwarder.scope
    if name not in policy.rules:
        streams = [_STREAM in scope.chain(each.type) for each in function.parameters]
        if name.endswith("_ptsz") and not any(streams):
            raise UnprovedError("it takes no stream, so this twin needs a policy of its own")
        given = (f"own_stream(a{i})" if is_one else f"a{i}" for i, is_one in enumerate(streams))
        call = f"{plain_name(name)}({', '.join(given)})"
        return f"return IN_OWN_STREAM({call});" if name.endswith("_ptds") else f"return {call};"
    rule = policy.rules[name]
    if rule.keyword == "forward":
        return forwarder.body(name, function, rule)
    for each in function.parameters:
        resolved = scope.resolve(each.type)
        if resolved.endswith("*") and not resolved.endswith("!*") and scope.size(resolved[:-1]):
            raise UnprovedError(f"it is no hint, since it may answer through {each.name}")
    return forwarder.guarded(rule, [])


def _backend(interface: Interface, conversions: Conversions, backend: Backend) -> Iterator[str]:
    api, variable, settings = interface.backends[backend], backend.variable, interface.settings
    theirs = interface.status_type(backend.unsupported)
    yield f"void *{variable}_functions[{len(api.functions)}];"
    yield f"static const struct callee {variable}_callees[] = {{"
    for name, function in sorted(api.functions.items()):
        symbols = (f'"{each}"' if each else "NULL" for each in interface.symbols(backend, name))
        has_status = interface.scope.resolve(function.result) == theirs
        yield f"    {{{', '.join(symbols)}, {int(has_status)}}},"
    yield "};"
    yield f"static int {variable}_lacks(void) {{ return {backend.unsupported}; }}"
    new, old = (f'"{each}"' for each in (backend.sonames[0], backend.sonames[-1]))
    yield (
        f'struct backend {variable} = {{"{backend.title}", "{backend.package}", '
        f'"{backend.setting}", {new}, {old}, '
        f"{int(backend in interface.old)}, {variable}_callees, {variable}_functions, "
        f"{len(api.functions)}, .lacks = {variable}_lacks}};"
    )
    if "status" in settings:
        return
    yield (
        f"int enter_{backend.api}(void) {{ return !ptxc_enter() && is_open(&{variable}) "
        f"? 0 : {settings['uninitialized']}; }}"
    )
    yield f"int from_{backend.api}(int value, const char *call) {{\n    if (!value) return 0;"
    yield conversions.table(theirs, interface.status)
    yield f"    return ptxc_backend_failure(&{variable}, row, call, {settings['unknown']});\n}}"


def _entry_points(interface: Interface) -> Iterator[str]:
    functions = sorted(interface.own.functions.items())
    yield "const struct entry_point entry_points[] = {"
    yield from (f'    {{"{name}", {each.since}, (void *){name}}},' for name, each in functions)
    yield f"}};\nconst size_t entry_point_count = {len(functions)};"


def refusals(interface: Interface) -> str:
    """The functions that say "not supported". They need no header, which keeps them cheap."""
    policy, scope, settings = interface.policy, interface.scope, interface.settings
    status = scope.enum(interface.status)
    number = dict(status.members if status else ())[settings["unsupported"]]
    report = settings.get("report", "ptxc_refuse")
    lines = ["#pragma GCC visibility push(default)", f"int {report}(const char *, const char *);"]
    for name, function in sorted(policy.functions.items()):
        if policy.works(name):
            continue
        said = f'{report}("{name}", {json.dumps(policy.rule(name).reason)})'
        result = scope.resolve(function.result) if function else interface.status
        if result == "char!*":
            lines.append(f'const char *{name}(void) {{ return "not supported by ptxc"; }}')
        else:
            value = number if scope.enum(result) else 0
            lines.append(f"long {name}(void) {{ return {said}, {value}; }}")
    return "\n".join(lines) + "\n"
