"""What each function of a module calls and names."""

from __future__ import annotations

from dataclasses import dataclass, field

from ptxc.ir.nodes import Function, Instruction, Module, Variable
from ptxc.ir.registers import leaves


@dataclass
class Uses:
    """Each callee and address-taken function, with the first instruction to name it."""

    callees: dict[Function, Instruction] = field(default_factory=dict)
    addressed: dict[Function, Instruction] = field(default_factory=dict)
    indirect_call: Instruction | None = None


class CallGraph:
    def __init__(self, module: Module) -> None:
        self.uses = {function: _uses(function) for function in module.functions}
        variables = module.variables + [v for f in module.functions for v in f.variables]
        in_data = (r.target for variable in variables for r in variable.relocations)
        in_code = (f for uses in self.uses.values() for f in uses.addressed)
        targets = (f for f in (*in_data, *in_code) if not isinstance(f, Variable))
        self.address_taken = list(dict.fromkeys(targets))

    def callees(self, function: Function) -> list[Function]:
        """An indirect call may reach any function whose address is taken."""
        uses = self.uses.get(function, Uses())
        return [*uses.callees, *(self.address_taken if uses.indirect_call else ())]

    def below(self, function: Function) -> list[Function]:
        """Everything that one or more calls lead to; a recursive function is below itself."""
        found = list(dict.fromkeys(self.callees(function)))
        seen = set(found)
        for caller in found:
            for callee in self.callees(caller):
                if callee not in seen:
                    seen.add(callee)
                    found.append(callee)
        return found


def runs_own_code(call: Instruction) -> bool:
    """Whether a call may reach a function of the program's, and not only one of the system's."""
    callee = call.operands[1]
    return not isinstance(callee, Function) or bool(callee.blocks)


def _uses(function: Function) -> Uses:
    uses = Uses()
    for block in function.blocks:
        for op in block.instructions:
            name = op.opcode.name
            if name == "call":
                callee = op.operands[1]
                if isinstance(callee, Function):
                    uses.callees.setdefault(callee, op)
                elif uses.indirect_call is None:
                    uses.indirect_call = op
                for argument in leaves(op.operands[2:]):
                    if type(argument) is Function:
                        uses.addressed.setdefault(argument, op)
            elif name in ("mov", "cvta") and type(op.operands[1]) is Function:
                uses.addressed.setdefault(op.operands[1], op)
    return uses
