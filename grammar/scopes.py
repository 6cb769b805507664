"""The names that one function can see, scope within scope."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ptxc.grammar import limits
from ptxc.grammar.declarations import Specifiers
from ptxc.grammar.kinds import Kind, kind
from ptxc.grammar.mistakes import Mistake
from ptxc.grammar.specials import SCALARS, VECTORS
from ptxc.grammar.syntax import Declarator, Header
from ptxc.ir.nodes import Block, Function, Register, Variable, Vector

# A Header is a `.callprototype`; a Vector, a vector register or a list of targets.
Entity = Register | Vector | Variable | Block | Function | Header
DIGITS = "0123456789"


class Numbered:
    """The registers of `%r<N>`, each made when it is first used."""

    __slots__ = ("count", "kind", "made", "prefix", "scalar", "specifiers", "suffix")

    def __init__(self, prefix: str, count: int, specifiers: Specifiers, suffix: str) -> None:
        self.prefix, self.count, self.specifiers, self.suffix = prefix, count, specifiers, suffix
        self.kind: Kind = kind("register", specifiers.type)
        self.scalar = specifiers.type if specifiers.lanes == 1 else None
        self.made: dict[int, Register | Vector] = {}

    def get(self, digits: str) -> Register | Vector | None:
        if not digits or len(digits) > 20 or (index := int(digits)) >= self.count:
            return None
        made = self.made
        if index in made:
            return made[index]
        if len(made) >= limits.USED_REGISTERS:
            limit = limits.USED_REGISTERS
            raise Mistake(f"the function uses more registers than the limit of {limit:,}")
        name = f"{self.prefix}{index}{self.suffix}"
        made[index] = register = (
            Register(name, self.scalar) if self.scalar else make_register(name, self.specifiers)
        )
        return register


def make_register(name: str, specifiers: Specifiers) -> Register | Vector:
    type, lanes = specifiers.type, specifiers.lanes
    if lanes == 1:
        return Register(name, type)
    return Vector(tuple(Register(f"{name}.{lane}", type) for lane in "xyzw"[:lanes]))


def declare_register(
    name: str, specifiers: Specifiers, declarator: Declarator
) -> Register | Vector:
    if declarator.dimensions or declarator.initialiser is not None:
        raise Mistake("a register cannot be an array or have an initialiser", near=declarator.name)
    if specifiers.type.kind == "opaque":
        raise Mistake(f"a register cannot be a {specifiers.type}", "use `.u64`", declarator.name)
    return make_register(name, specifiers)


class Scope:
    """Inner scopes reuse names, so what they declare is named with the scope's `suffix`."""

    __slots__ = ("names", "numbered", "outer", "suffix")

    def __init__(self, outer: Scope | None, suffix: str) -> None:
        self.outer, self.suffix = outer, suffix
        self.names: dict[str, Entity] = {}
        self.numbered: dict[str, Numbered] = {}

    def find(self, name: str) -> tuple[Entity, Scope] | None:
        prefix = name.rstrip(DIGITS)
        scope: Scope | None = self
        while scope:
            entity = scope.names.get(name)
            if entity is None and prefix in scope.numbered:
                entity = scope.numbered[prefix].get(name[len(prefix) :])
            if entity is not None:
                return entity, scope
            scope = scope.outer
        return None

    def declare(self, name: str, entity: Entity, module: Mapping[str, object]) -> bool:
        """Returns whether the name meant something else until now."""
        found = self.find(name)
        if found and found[1] is self:
            raise Mistake(f"`{name}` is declared twice in one scope", near=name)
        self.names[name] = entity
        return bool(found) or name in module or name[1:] in SCALARS or name[1:] in VECTORS

    def declare_numbered(self, prefix: str, count: int, specifiers: Specifiers) -> None:
        if count > limits.DECLARED_REGISTERS:
            limit = limits.DECLARED_REGISTERS
            raise Mistake(f"the declaration has more registers than the limit of {limit:,}")
        if prefix in self.numbered:
            raise Mistake(f"`{prefix}<N>` is declared twice in one scope", near=prefix)
        self.numbered[prefix] = Numbered(prefix, count, specifiers, self.suffix)

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer
