"""An outline's items to a module: declare every name, then read initialisers and bodies."""

from __future__ import annotations

from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.grammar import outside
from ptxc.grammar.body import BodyReader, Broken
from ptxc.grammar.declarations import (
    Specifiers,
    declared_names,
    initialise,
    make_variable,
    specifiers,
)
from ptxc.grammar.forms import refuse
from ptxc.grammar.mistakes import Mistake, suggestion
from ptxc.grammar.parser import parse
from ptxc.grammar.scopes import Entity, declare_register
from ptxc.grammar.syntax import Declarator
from ptxc.ir.nodes import Block, Function, Module, Register, Variable, Vector
from ptxc.ir.outline import Item, Outline
from ptxc.ir.registers import leaves

# How many numbers each directive of a function takes: the least and the most.
_DIRECTIVES = {
    **dict.fromkeys(("maxntid", "reqntid", "reqnctapercluster"), (1, 3)),
    **dict.fromkeys(("maxnreg", "minnctapersm", "maxnctapersm", "maxclusterrank"), (1, 1)),
    **dict.fromkeys(("abi_preserve", "abi_preserve_control", "minperctamemory"), (1, 1)),
    "local_maxnreg": (1, 1),
    **dict.fromkeys(("noreturn", "explicitcluster", "blocksareclusters"), (0, 0)),
    "language": (0, 8),
}


def _error(mistake: Mistake, item: Item) -> Diagnostic:
    return mistake.at(item.path, item.line, item.column, item.text)


class ModuleReader:
    def __init__(self, outline: Outline) -> None:
        self.items = outline.items
        self.module = Module(outline.path, outline.version, outline.target, files=outline.files)
        self.names: dict[str, Entity | Mistake] = {}
        self.declarations: dict[str, dict[str, tuple[Specifiers, Declarator]]] = {}

    def read(self) -> Module:
        variables = [item for item in self.items if item.kind == "variable"]
        functions = [item for item in self.items if item.kind in ("kernel", "function")]
        for item in variables:
            self._declare_variable(item)
        readers = [self._declare_function(item) for item in functions]
        for item in self.items:
            if item.kind == "alias":
                self._declare_alias(item)
        for item in variables:
            self._initialise(item)
        self._spread_errors(variables)
        for item in reversed(functions):  # popping frees each function's tables in turn
            if reader := readers.pop():
                self._read_body(reader, item)
        unused = [x for x in self.names.values() if isinstance(x, Broken)]
        reported = {error for function in self.module.functions for error in function.errors}
        if errors := dict.fromkeys(x.diagnostic for x in unused if x.diagnostic not in reported):
            raise PtxError(*errors)
        declared = leaves(
            [x for x in self.names.values() if isinstance(x, Register | Vector | Variable)]
        )
        state: list[outside.State] = []
        for entity in declared:
            if isinstance(entity, Variable) and entity.space != "local":
                self.module.variables.append(entity)
            elif isinstance(entity, outside.State):
                state.append(entity)
        for function in self.module.functions:
            outside.take_unsized_by_address(function)
        if state:
            outside.pass_module_state(self.module, state)
        return self.module

    def _declaration(self, item: Item) -> tuple[Specifiers, Declarator]:
        """Items declared together share their text."""
        if item.text not in self.declarations:
            declaration = parse(item.text, "declaration")
            kind = specifiers(declaration.specifiers)
            self.declarations[item.text] = {
                name: (kind, declarator)
                for declarator in declaration.declarators
                for name in declared_names(declarator)
            }
        if item.name not in self.declarations[item.text]:
            raise Mistake("syntax error in the declaration")
        return self.declarations[item.text][item.name]

    def _declare_variable(self, item: Item) -> None:
        try:
            if item.space in ("param", *("reg", "local") * (item.dialect.version >= (3, 0))):
                raise Mistake(f"a `.{item.space}` variable must be declared inside a function")
            if ".const[" in item.text:
                raise refuse("a constant bank other than 0", "constant_bank")
            kind, declarator = self._declaration(item)
            self.names[item.name] = (
                declare_register(item.name, kind, declarator)
                if item.space == "reg"
                else make_variable(item.name, kind, declarator, item.line)
            )
        except Mistake as mistake:
            self.names[item.name] = Broken(_error(mistake, item))

    def _initialise(self, item: Item) -> None:
        variable = self.names[item.name]
        try:
            if isinstance(variable, Variable):
                initialise(variable, *self._declaration(item), self._find)
        except Broken as broken:
            self.names[item.name] = broken
        except Mistake as mistake:
            self.names[item.name] = Broken(_error(mistake, item))

    def _spread_errors(self, variables: list[Item]) -> None:
        """A variable that holds the address of a wrong one is wrong too."""
        holders: dict[str, list[str]] = {}
        for item in variables:
            for name in item.references:
                holders.setdefault(name, []).append(item.name)
        wrong = [name for name, entity in self.names.items() if isinstance(entity, Broken)]
        for name in wrong:
            for holder in holders.pop(name, ()):
                if not isinstance(self.names[holder], Broken):
                    self.names[holder] = self.names[name]
                    wrong.append(holder)

    def _find(self, name: str) -> Variable | Function:
        entity = self.names.get(name)
        if entity is None:
            raise Mistake(f"`{name}` is not declared", near=name)
        if isinstance(entity, Mistake):
            raise entity
        if not isinstance(entity, Variable | Function):
            raise Mistake(f"`{name}` has no address", near=name)
        return entity

    def _declare_alias(self, item: Item) -> None:
        try:
            name = parse(item.text, "alias")[1].value
            target = self._find(name)
            if not isinstance(target, Function) or target.is_kernel or not target.blocks:
                raise Mistake(f"`{name}` is not a function defined in this module", near=name)
            self.names[item.name] = target
        except Mistake as mistake:
            self.names[item.name] = Broken(_error(mistake, item))

    def _declare_function(self, item: Item) -> BodyReader | None:
        """Returns the reader for its body, if it has one that can be read."""
        function = Function(
            item.name, item.kind == "kernel", linkage=item.linkage, path=item.path, line=item.line
        )
        self.names[item.name] = function
        self.module.functions.append(function)
        if item.defined:
            function.blocks.append(Block("entry.0"))  # no label has this name
        reader = BodyReader(function, self.names, item.dialect)
        text = item.text.partition("{")[0]
        try:
            header = parse(text, "header")
            if function.is_kernel and header.results:
                raise Mistake("a kernel cannot have results", near="(")
            reader.declare_parameters(header)
            function.directives = {k: _directive(k, v) for k, v in header.directives.items()}
        except Mistake as mistake:
            function.errors.append(mistake.at(item.path, item.line, item.column, text))
            return None
        return reader if item.defined else None

    def _read_body(self, reader: BodyReader, item: Item) -> None:
        start = item.text.index("{")
        lines = item.text.count("\n", 0, start)
        column = start - item.text.rfind("\n", 0, start) if lines else item.column + start
        reader.read(item.text[start:], item.line + lines, column)


def _directive(name: str, numbers: tuple[int, ...]) -> tuple[int, ...]:
    if name not in _DIRECTIVES:
        advice = suggestion(f".{name}", [f".{known}" for known in _DIRECTIVES])
        raise Mistake(f"unknown directive `.{name}`", advice, f".{name}")
    least, most = _DIRECTIVES[name]
    if not least <= len(numbers) <= most:
        count = f"{least} to {most} numbers" if most > least else ("no number", "one number")[most]
        raise Mistake(f"`.{name}` takes {count}", near=f".{name}")
    if most != 3:
        return numbers
    if not all(0 < number < 1 << 31 for number in numbers):
        raise Mistake(f"the sizes of `.{name}` must be positive 32-bit numbers", near=f".{name}")
    return (*numbers, 1, 1)[:3]
