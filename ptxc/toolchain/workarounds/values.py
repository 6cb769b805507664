"""What the guards share: facts about values, and a way to keep LLVM from knowing any."""

from __future__ import annotations

from ptxc.toolchain.text import Function, Instruction, Operand

_DEPTH = 8
_FLOATS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


def hidden(function: Function, before: Instruction, value: Operand, stays: bool = False) -> Operand:
    """A copy that LLVM cannot see through, and that costs no instruction.

    Outside pixel shaders this intrinsic does nothing. It takes only what fills whole registers.
    If it `stays`, LLVM does not move it to another block.
    """
    type = value.type

    def through(other: str, there: str, back: str) -> Operand:
        cast = function.insert(before, other, f"{there} {value} to {other}")
        copy = hidden(function, before, cast, stays)
        return function.insert(before, type, f"{back} {copy} to {type}")

    if type.startswith("ptr"):
        return through("i32" if type.endswith(("(3)", "(5)")) else "i64", "ptrtoint", "inttoptr")
    count, _, element = type.strip("<>").rpartition(" x ")
    if count and 0 < value.bits < 32:
        return through(f"i{int(count) * value.bits}", "bitcast", "bitcast")
    if type[0] == "i" and value.bits not in (32, 64):
        whole = max(32, 1 << (value.bits - 1).bit_length())
        if whole == value.bits:
            return through(f"<{whole // 32} x i32>", "bitcast", "bitcast")
        return through(f"i{whole}", "zext", "trunc")
    suffix = (count and f"v{count}") + _FLOATS.get(element, element)
    call = f"call {type} @llvm.amdgcn.softwqm.{suffix}({value})"
    return function.insert(before, type, f"{call} convergent" if stays else call)


def hide(function: Function, user: Instruction, value: Operand) -> None:
    """Give `user` a hidden copy of its operand, unless that is a constant."""
    if value.is_local and value in user.operands:
        user.rename(value.value, hidden(function, user, value).value)


def hide_result(function: Function, made: Instruction) -> None:
    """Give all users a hidden copy."""
    result = function.insert(made, made.type, made.text[len(made.result) + 5 :])
    made.become(f"  {made.result} = bitcast {hidden(function, made, result)} to {result.type}")


def with_a_constant(operations: list[Instruction]) -> list[Instruction]:
    """Of operations on two operands. It spares reading the others."""
    return [each for each in operations if len(each.locals()) < 2]


def most(function: Function, value: Operand, depth: int = _DEPTH) -> int:
    """A bound that the unsigned integer `value` is proved never to pass."""
    if (known := value.integer) is not None:
        return known
    top = (1 << value.bits) - 1
    made = function.definitions.get(value.value)
    if made is None or not depth or value.type[0] != "i":
        return top

    def bound(index: int) -> int:
        return most(function, made.operands[index], depth - 1)

    match made.callee.rpartition(".")[0] or made.opcode:
        case "zext" | "trunc" | "urem":
            found = min(bound(0), bound(-1))
        case "and" | "@llvm.umin":
            found = min(bound(0), bound(1))
        case "select" | "@llvm.umax":
            found = max(bound(-2), bound(-1))
        case "add" | "or" | "xor":
            found = bound(0) + bound(1)
        case "mul":
            found = bound(0) * bound(1)
        case "shl":
            found = bound(0) << min(bound(1), value.bits)
        case "lshr":
            found = bound(0) >> min(made.operands[1].integer or 0, value.bits)
        case "udiv":
            found = bound(0) // (made.operands[1].integer or 1)
        case "@llvm.amdgcn.workitem.id":
            found = 1023
        case _:
            found = top
    return min(found, top)


def may_be_merged(function: Function, x: Operand, y: Operand, depth: int = _DEPTH) -> bool:
    """Whether the back end, which shares equal instructions, may yet find `x` and `y` the same."""
    if x == y or not depth:
        return True
    first, second = (function.definitions.get(each.value) for each in (x, y))
    if first is None or second is None or x.type != y.type or first.opcode != second.opcode:
        return False
    ours, theirs = first.operands, second.operands
    if first.callee != second.callee or len(ours) != len(theirs):
        return False
    return first.opcode == "phi" or any(
        all(may_be_merged(function, a, b, depth - 1) for a, b in zip(ours, order, strict=True))
        for order in {theirs, theirs[::-1]}
    )
