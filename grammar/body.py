"""One function's parameters and statements, to blocks of instructions."""

from __future__ import annotations

import re
from typing import Any

from ptxc.diagnostics import Diagnostic
from ptxc.grammar import dialects, limits, specials, table
from ptxc.grammar.calls import prototype_sizes, read_call
from ptxc.grammar.declarations import declared_names, initialise, make_variable, specifiers
from ptxc.grammar.kinds import Kind
from ptxc.grammar.mistakes import Mistake, Refusal
from ptxc.grammar.operands import NotPlain, Operands, Undeclared
from ptxc.grammar.parser import parse
from ptxc.grammar.roles import Fit, OperandMistake
from ptxc.grammar.scopes import Entity, Scope, declare_register
from ptxc.grammar.syntax import Declaration, Header
from ptxc.ir.editing import substitute
from ptxc.ir.nodes import (
    Address,
    Block,
    Function,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Origin,
    Register,
    Special,
    Variable,
    Vector,
)
from ptxc.ir.opcode import opcode
from ptxc.ir.outline import Dialect
from ptxc.ir.types import PRED, TYPES, U32, U64

# The space before it, the statement, and within that its guard, its opcode and its operands.
_INSTRUCTION = re.compile(
    r"(\s*+)((?:@\s*+(!?\s*+[\w$%]++)\s*+)?(\w*+(?:\s*+\.[\w:]++)*+)\s*+([^;]*+));"
)
_OPERANDS_WITH_BRACES = re.compile(r"(?:^|, ?)((?:[^,{]++|\{[^}]*+\}?)*+)")
_LOCATION = re.compile(r"\.loc\s+([0-9]{1,9})\s+([0-9]{1,9})\s+([0-9]{1,9})")
_PRAGMA = re.compile(r'\.pragma\s*+"[^;]*"\s*+;')
_FUNCTION = re.compile(r"(?:\.(?:extern|visible|weak)\s*+)?\.func\b")


class Broken(Mistake):
    """Stands for a module variable whose declaration is wrong."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


class _TooLarge(Mistake):
    """Nothing after it is read."""


class _GiveUp(Exception):
    pass


def _from_operand(text: str, index: int) -> str:
    """The end of an operand list, from its operand `index` on."""
    for _ in range(index):
        first = re.match(r"(?:[^,\[{]|\[[^]]*]|\{[^}]*})*+,", text)
        text = text[first.end() :] if first else text
    return text.lstrip()


def _check_value(operand: Operand, allowed: tuple[int, ...]) -> None:
    if isinstance(operand, Immediate) and allowed and operand.value not in allowed:
        is_range = len(allowed) > 2 and len(allowed) == allowed[-1] - allowed[0] + 1
        values = f"{allowed[0]} to {allowed[-1]}" if is_range else " or ".join(map(str, allowed))
        raise Mistake(f"the constant {operand.value} is not allowed here", f"use {values}")


class BodyReader:
    def __init__(self, function: Function, module: dict[str, Entity | Mistake], dialect: Dialect):
        self.function, self.dialect = function, dialect
        self.operands = Operands(Scope(None, ""), module)
        self.instructions: list[Instruction] = []
        self.origin: Origin | None = None
        self.scopes = 0
        self.first_line = self.first_column = 1  # of the body's opening brace
        self.undeclared: set[str] = set()

    def declare_parameters(self, header: Header) -> None:
        function = self.function
        results = [x for each in header.results for x in self._parameter(each)]
        parameters = [x for each in header.parameters for x in self._parameter(each)]
        function.results, function.parameters = results, parameters

    def _parameter(self, declaration: Declaration) -> list[Any]:
        space, type = specifiers(declaration.specifiers)[:2]
        if space != "param" and (space != "reg" or self.function.is_kernel):
            raise Mistake(f"a parameter here cannot be in `.{space}`", near=f".{space}")
        declarator = declaration.declarators[0]
        if declarator.names is not None:
            raise Mistake("a parameter cannot be numbered", near=declarator.name)
        if not self.function.blocks:  # a prototype may call all its parameters `_`
            self.operands.scope.names.pop(declarator.name, None)
        if type.kind == "opaque" and self.function.is_kernel and not declarator.dimensions:
            return [self._handle(declarator.name)]
        [entity] = self._declare(declaration, self.function.line)
        if self.function.is_kernel and isinstance(entity, Variable) and not entity.size:
            raise Mistake("a kernel's parameter needs a length", near=declarator.name)
        return list(entity.items) if isinstance(entity, Vector) else [entity]

    def _handle(self, name: str) -> Variable:
        """A reference that is a parameter is an object's handle, and its name means the value."""
        line = self.function.line
        parameter, handle = (
            Variable(name, "param", U64, 8, 8, line),
            Register(f"%{name}.handle", U64),
        )
        self._bind(name, handle)
        load = Instruction(opcode("ld.param.u64"), (handle, Address(parameter)), 1, line)
        for block in self.function.blocks:
            block.instructions.append(load)
        return parameter

    def read(self, text: str, line: int, column: int) -> None:
        """Read the body `text`, which starts at `line` and `column`."""
        self.first_line, self.first_column = line, column
        self.instructions = self.function.blocks[0].instructions
        try:
            self._statements(parse(text, "body"), 0)
        except Mistake as mistake:
            self.function.errors.append(mistake.at(self.function.path, line, column, text))
        except _GiveUp:
            pass

    def _report(self, mistake: Mistake, line: int, column: int, text: str, name: str = "") -> None:
        errors = self.function.errors
        if isinstance(mistake, Broken):
            if mistake.diagnostic not in errors:
                errors.append(mistake.diagnostic)
            return
        if isinstance(mistake, Undeclared):
            if mistake.name in self.undeclared:
                return
            self.undeclared.add(mistake.name)
            mistake = self.operands.explain(mistake.name, name)
        elif isinstance(mistake, Refusal) and any(
            error.message == mistake.message for error in errors
        ):
            return
        errors.append(mistake.at(self.function.path, line, column, text))
        if len(errors) >= limits.ERRORS or isinstance(mistake, _TooLarge):
            raise _GiveUp

    def _place(self, token: Any) -> tuple[int, int]:
        if token.line == 1:
            return self.first_line, self.first_column + token.column - 1
        return self.first_line + token.line - 1, token.column

    def _statements(self, statements: tuple[Any, ...], depth: int) -> None:
        labels = self._declare_labels(statements)
        for token in statements:
            if type(token) is tuple:
                self._scope(token, depth + 1)
            elif token.type == "INSTRUCTIONS":
                self._instructions(token.rstrip(), *self._place(token))
            elif token.type == "LABEL":
                if block := labels.get(token.start_pos):
                    self.function.blocks.append(block)
                    self.instructions = block.instructions
            elif token.type == "LOCATION":
                if match := _LOCATION.match(token):
                    self.origin = Origin(int(match[1]), int(match[2]), int(match[3]))
            else:
                line, column = self._place(token)
                try:
                    self._directive(token.type, token.value, line)
                except Mistake as mistake:
                    self._report(mistake, line, column, token.value)

    def _declare_labels(self, statements: tuple[Any, ...]) -> dict[int, Block]:
        """A label may be used before it is placed, anywhere in its scope."""
        labels = {}
        for token in statements:
            if type(token) is not tuple and token.type == "LABEL":
                name = token[:-1].rstrip()
                block = Block(name + self.operands.scope.suffix)
                try:
                    self._bind(name, block)
                    labels[token.start_pos] = block
                except Mistake:
                    mistake = Mistake(f"the label `{name}` is defined twice")
                    self._report(mistake, *self._place(token), name)
        return labels

    def _scope(self, statements: tuple[Any, ...], depth: int) -> None:
        if depth > limits.NESTING:
            raise Mistake(f"scopes are nested deeper than the limit of {limits.NESTING}")
        operands = self.operands
        if all(type(token) is not tuple and token.type == "INSTRUCTIONS" for token in statements):
            self._statements(statements, depth)
            return
        self.scopes += 1
        outer, unhidden = operands.scope, operands.unhidden
        operands.scope = Scope(outer, f".{self.scopes}")
        self._statements(statements, depth)
        operands.scope, operands.unhidden = outer, unhidden

    def _bind(self, name: str, entity: Entity) -> None:
        scope = self.operands.scope
        if scope.declare(name, entity, self.operands.module):
            self.operands.forget()

    def _directive(self, token_type: str, text: str, line: int) -> None:
        if token_type == "STRAY":
            if text.startswith("#"):
                raise Mistake("this needs the C preprocessor", "run the file through `cpp -P`")
            if text != ";":
                what = "does not end with `;`" if text[-1] != ";" else "is not a statement"
                raise Mistake(f"syntax error: `{text.splitlines()[0].strip()[:60]}` {what}")
        elif token_type == "LABELLED":
            self._labelled(parse(text, "labelled"))
        elif _FUNCTION.match(text):
            parse(text, "header")  # the cutter has made it an item
        elif not _PRAGMA.fullmatch(text):
            declaration = parse(text, "declaration")
            variables = [x for x in self._declare(declaration, line) if isinstance(x, Variable)]
            if any(each.type.kind == "opaque" for each in variables):
                raise Mistake("a reference must be declared outside functions")
            if self.dialect.version < (1, 4) and self.function.is_kernel:
                self.function.parameters += (x for x in variables if x.space == "param")
                variables = [x for x in variables if x.space != "param"]
            self.function.variables += variables
            if len(self.function.variables) > limits.VARIABLES:
                limit = limits.VARIABLES
                raise _TooLarge(f"the function has more variables than the limit of {limit:,}")

    def _labelled(self, statement: Any) -> None:
        if isinstance(statement, Header):
            prototype_sizes(statement)
            self._bind(statement.name, statement)
            return
        wanted, what = (Block, "label") if statement.are_labels else (Function, "function")
        targets: list[Any] = []
        for name in (name for each in statement.names for name in declared_names(each)):
            targets.append(self.operands.find(name))
            if not isinstance(targets[-1], wanted):
                raise Mistake(f"`{name}` is not a {what}", near=name)
        if not targets:
            raise Mistake("the list of targets is empty")
        self._bind(statement.label, Vector(tuple(targets)))

    def _declare(self, declaration: Declaration, line: int) -> list[Entity]:
        kind, scope = specifiers(declaration.specifiers), self.operands.scope
        declared: list[Entity] = []
        for declarator in declaration.declarators:
            name = declarator.name
            if kind.space != "reg":
                for each in declared_names(declarator):
                    variable = make_variable(each + scope.suffix, kind, declarator, line)
                    self._bind(each, variable)
                    initialise(variable, kind, declarator, self._addressable)
                    declared.append(variable)
            elif declarator.names is not None and kind.type.kind != "opaque":
                scope.declare_numbered(name, declarator.names, kind)
                self.operands.forget()
            else:
                declared.append(declare_register(name + scope.suffix, kind, declarator))
                self._bind(name, declared[-1])
        return declared

    def _addressable(self, name: str) -> Variable | Function:
        entity = self.operands.find(name)
        if not isinstance(entity, Variable | Function):
            raise Mistake(f"`{name}` has no address", near=name)
        return entity

    def _instructions(self, text: str, line: int, column: int) -> None:
        """The hot loop: plain operands are looked up by their text, and checks by their kinds."""
        look_up, append, origin = self.operands.__getitem__, self.instructions.append, self.origin
        known = dialects.known(self.dialect)
        for space, statement, guard_text, spelling, rest in _INSTRUCTION.findall(text):
            if "\n" in space:
                line += space.count("\n")
                column = len(space) - space.rfind("\n")
            else:
                column += len(space)
            try:
                try:
                    entry = known[spelling]
                    if entry.is_call:
                        raise NotPlain
                    if "{" in rest:
                        texts = _OPERANDS_WITH_BRACES.findall(rest)
                    else:
                        texts = rest.replace(", ", ",").split(",")
                    # `strict` would make this call twice as slow.
                    operands, kinds = zip(*map(look_up, texts)) if rest else ((), ())  # noqa: B905
                except (KeyError, NotPlain, Mistake):
                    entry, operands, kinds = self._parse(spelling, rest, line, column)
                results, changes = entry[kinds]
                if changes:
                    operands = self._adapt(operands, changes, line, column)
                guard = self._guard(guard_text, line, column) if guard_text else None
                append(Instruction(entry.opcode, operands, results, line, column, guard, origin))
            except Mistake as mistake:
                self.operands.prelude.clear()
                if isinstance(mistake, OperandMistake):
                    mistake.near = _from_operand(rest, mistake.index)
                self._report(mistake, line, column, statement, spelling)
            if "\n" in statement:
                line += statement.count("\n")
                column = len(statement) - statement.rfind("\n") + 1
            else:
                column += len(statement) + 1

    def _parse(
        self, spelling: str, text: str, line: int, column: int
    ) -> tuple[table.Entry, tuple[Operand, ...], tuple[Kind, ...]]:
        entry = dialects.entry(spelling, self.dialect)
        opcode = entry.opcode
        if entry.is_call:
            operands, kinds = read_call(parse(text, "call"), self.operands), ()
        else:
            generic = not opcode.space and opcode.name != "mov"
            typed = [self.operands.resolve(node, generic) for node in parse(text, "operands")]
            operands, kinds = zip(*typed, strict=True) if typed else ((), ())
        self._flush_prelude(line, column)
        return entry, operands, kinds

    def _flush_prelude(self, line: int, column: int) -> None:
        for instruction in self.operands.prelude:
            instruction.line, instruction.column, instruction.origin = line, column, self.origin
            self.instructions.append(instruction)
        self.operands.prelude.clear()

    def _adapt(
        self, operands: tuple[Operand, ...], changes: tuple[Fit, ...], line: int, column: int
    ) -> tuple[Operand, ...]:
        """Give each operand the one shape that its role has in the IR."""
        adapted = list(operands)
        for index, (operand, change) in enumerate(zip(operands, changes, strict=True)):
            if isinstance(change, tuple):
                _check_value(operand, change)
            elif change == "unwrap" and isinstance(operand, Vector):
                adapted[index] = operand.items[0]
            elif change == "specials":
                adapted[index] = substitute(operand, self._without_special)
            elif change == "wrap":
                adapted[index] = Vector((operand,))
            elif change and isinstance(operand, Address) and isinstance(operand.base, Register):
                adapted[index] = operand.base
            elif change in TYPES:
                adapted[index] = self.operands.compute(f"mov.{change}", TYPES[change], operand)
        self._flush_prelude(line, column)
        return tuple(adapted)

    def _without_special(self, leaf: Operand) -> Operand:
        if not isinstance(leaf, Special):
            return leaf
        type = specials.SCALARS.get(leaf.name, U32)
        return self.operands.compute(f"mov{type}", type, leaf)

    def _guard(self, text: str, line: int, column: int) -> Register | Negated:
        try:
            guard, kind = self.operands["".join(text.split())]
        except NotPlain:
            raise Mistake("a guard must be a .pred register", near=text) from None
        if kind.what == "special" and kind.type is PRED:
            [guard] = self._adapt((guard,), ("specials",), line, column)
        if kind.type is not PRED or not isinstance(guard, Register | Negated):
            raise Mistake(f"a guard must be a .pred register, not {kind}", near=text)
        return guard
