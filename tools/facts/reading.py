"""The facts of one reading of some headers, by Clang's account."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, TranslationUnit, Type, TypeKind

from ptxc.runtime.api.facts import Constant, Enum, Fact, Field, Function, Record

_MAIN = "main.c"
_VENDORS = re.compile(r"_*(cu|hip|nvml|miopen|nccl)(?!.*_H_*$)", re.IGNORECASE)
_SIGNED = {"SCHAR", "SHORT", "INT", "LONG", "LONGLONG"}
_UNSIGNED = {"UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG"}
_PLAIN = {"VOID": "void", "BOOL": "bool", "CHAR_S": "char", "FLOAT": "f32", "DOUBLE": "f64"}


@cache
def _system_flags() -> list[str]:
    """Clang's library comes without stddef.h and its kin."""
    folder = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    return [f"-idirafter{folder}", f"-I{Path(__file__).with_name('include')}", "-ferror-limit=0"]


def _parse(text: str, flags: Sequence[str]) -> tuple[TranslationUnit, list[Diagnostic]]:
    options = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    options |= TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    unit = Index.create().parse(_MAIN, [*_system_flags(), "-w", *flags], [(_MAIN, text)], options)
    return unit, [each for each in unit.diagnostics if each.severity >= Diagnostic.Error]


def _declarations(parent: Cursor) -> Iterator[tuple[str, Cursor]]:
    """Each with its file's name, looking into `extern "C"`."""
    for cursor in parent.get_children():
        if cursor.kind in (CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL):
            yield from _declarations(cursor)
        elif cursor.kind != CursorKind.MACRO_INSTANTIATION and cursor.location.file:
            yield os.path.basename(cursor.location.file.name), cursor


class Reading:
    def __init__(self, text: str, flags: Sequence[str], own: str, left_out: str) -> None:
        self.facts: dict[str, Fact] = {}
        unit, errors = _parse(text, flags)
        if errors:
            raise SystemExit("\n".join(map(str, errors[:10])))
        macros = []
        for file, cursor in _declarations(unit.cursor):
            if not re.fullmatch(own, file):
                continue
            if cursor.kind == CursorKind.MACRO_DEFINITION:
                macros += [cursor.spelling] * bool(_VENDORS.match(cursor.spelling))
            elif cursor.kind == CursorKind.FUNCTION_DECL:
                is_exported = cursor.linkage.name == "EXTERNAL" and cursor.mangled_name[:2] != "_Z"
                if is_exported and not re.match(left_out, cursor.spelling):
                    self.facts.setdefault(cursor.spelling, self._function(cursor))
            elif cursor.kind == CursorKind.ENUM_DECL and cursor.is_anonymous():
                self.facts |= {name: Constant(value) for name, value in _members(cursor)}
            elif cursor.kind.name in ("TYPEDEF_DECL", "ENUM_DECL", "STRUCT_DECL", "UNION_DECL"):
                self._type(cursor.type, "")
        self.macros = self._macros(text, flags, list(dict.fromkeys(macros)))

    def _function(self, cursor: Cursor) -> Function:
        parameters = (
            Field(each.spelling or f"argument{index}", self._parameter(each.type))
            for index, each in enumerate(cursor.get_arguments())
        )
        return Function(self._type(cursor.result_type, ""), tuple(parameters))

    def _parameter(self, type_: Type) -> str:
        return re.sub(r"\[\d+\]$", "*", self._type(type_, "").removesuffix("!"))

    def _type(self, type_: Type, owner: str) -> str:
        """`owner` is the name for a structure that has none."""
        word = self._unqualified(type_, owner)
        return f"{word}!" if type_.is_const_qualified() and word[-1] not in "!]" else word

    def _unqualified(self, type_: Type, owner: str) -> str:
        kind = type_.kind.name
        if kind in _PLAIN:
            return _PLAIN[kind]
        if kind in _SIGNED | _UNSIGNED:
            return f"{'i' if kind in _SIGNED else 'u'}{8 * type_.get_size()}"
        if kind == "POINTER":
            return f"{self._type(type_.get_pointee(), owner)}*"
        if kind in ("CONSTANTARRAY", "INCOMPLETEARRAY"):
            return f"{self._type(type_.element_type, owner)}[{max(type_.get_array_size(), 0)}]"
        if kind in ("FUNCTIONPROTO", "FUNCTIONNOPROTO"):
            given = type_.argument_types() if kind == "FUNCTIONPROTO" else ()
            return f"{self._type(type_.get_result(), '')}({','.join(map(self._parameter, given))})"
        if kind == "ELABORATED":
            return self._unqualified(type_.get_named_type(), owner)
        if kind in ("TYPEDEF", "ENUM", "RECORD"):
            return self._named(type_.get_declaration(), owner)
        if (canonical := type_.get_canonical()).kind != type_.kind:
            return self._unqualified(canonical, owner)
        raise SystemExit(f"the type {type_.spelling} is of a kind that facts cannot hold")

    def _named(self, cursor: Cursor, owner: str) -> str:
        name = str(cursor.spelling if cursor.spelling.isidentifier() else owner)
        if cursor.kind == CursorKind.TYPEDEF_DECL:
            canonical = cursor.type.get_canonical()
            if re.fullmatch(r"_*(u?int\d+|u?intptr|s?size|off)_t", name):
                return self._unqualified(canonical, "")
            if name == "FILE":
                return "void"
            if name not in self.facts:
                meant = self._type(cursor.underlying_typedef_type, f"{name}_st")
                self.facts.setdefault(name, meant)
        elif name not in self.facts and cursor.kind == CursorKind.ENUM_DECL:
            if cursor.type.get_size() != 4:
                raise SystemExit(f"the enumeration {name} is not as wide as an int")
            self.facts[name] = Enum(tuple(_members(cursor.get_definition() or cursor)))
        elif name not in self.facts:
            keyword = "union" if cursor.kind == CursorKind.UNION_DECL else "struct"
            self.facts[name] = Record(keyword)  # it may point to itself
            size = cursor.type.get_size()
            fields = [self._field(each, name) for each in cursor.type.get_fields() if size > 0]
            if fields:  # MIOpen's handles point to empty structures
                self.facts[name] = Record(keyword, size, cursor.type.get_align(), tuple(fields))
        return name

    def _field(self, cursor: Cursor, owner: str) -> Field:
        name = cursor.spelling if cursor.spelling.isidentifier() else ""
        offset = cursor.get_field_offsetof() // 8
        bits = cursor.get_bitfield_width() if cursor.is_bitfield() else 0
        return Field(name, self._type(cursor.type, f"{owner}__{name or offset}"), offset, bits)

    def _macros(self, text: str, flags: Sequence[str], names: list[str]) -> dict[str, Fact]:
        """Those that are a number, or a second name for a function. Each is tried on a line."""
        lines = text.splitlines()
        for name in names:
            lines.append(f"extern __typeof__({name}) *type_{name};")
            lines.append(f"enum : long long {{ value_{name} = (long long)({name}) }};")
        unit, errors = _parse("\n".join(lines), flags)
        failed = {each.location.line for each in errors}
        found: dict[str, Fact] = {}
        types = {}
        for file, cursor in _declarations(unit.cursor):
            if file != _MAIN or cursor.location.line in failed:
                continue
            if cursor.kind == CursorKind.VAR_DECL:
                name = cursor.spelling.removeprefix("type_")
                types[name] = cursor.type.get_pointee().get_canonical()
                for each in cursor.walk_preorder():
                    if isinstance(function := self.facts.get(each.spelling), Function):
                        found[name] = replace(function, symbol=each.spelling)
            elif cursor.kind == CursorKind.ENUM_DECL:
                ((name, value),) = _members(cursor)
                type_ = types.get(name := name.removeprefix("value_"))
                if type_ is not None and type_.kind.name in {*_SIGNED, *_UNSIGNED, "ENUM"}:
                    found[name] = Constant(value)
                elif type_ is not None and type_.kind == TypeKind.POINTER:
                    found[name] = Constant(value, self._type(type_, ""))
        return found


def _members(enum: Cursor) -> Iterator[tuple[str, int]]:
    for each in enum.get_children():
        if each.kind == CursorKind.ENUM_CONSTANT_DECL:
            yield each.spelling, each.enum_value
