"""Rewrite LLVM IR text where the back end's time would grow with the square of the code's size."""

from __future__ import annotations

import re

LONGEST = 1000  # lines of IR between two cuts
HUGE = 20_000  # lines of IR in a function

_BLOCK = re.compile(r"(?<=:\n)(?:  .*\n)+")
_SIZE, _NOTHING = "i32 @llvm.amdgcn.groupstaticsize()", "void @llvm.amdgcn.sched.barrier(i32"
PRODUCT = re.compile(r"@llvm\.amdgcn\.(?:wmma|mfma)\.")
_BEYOND_ANY_LDS = 1 << 24
_VALUE = r'%(?:"[^"]*"|[-\w$.]+)'


def cut_long_blocks(text: str) -> str:
    """Instruction selection and the schedulers work a block at a time, so cut the longest.

    A plain branch would be merged away again. Each cut is a test that never holds but that LLVM
    cannot decide, and costs three scalar instructions. `text` is as ptxc emits it, with no phi.
    """
    cuts = 0

    def cut(block: re.Match[str]) -> str:
        nonlocal cuts
        # A cut costs scheduling freedom, and saves little time in the blocks of real kernels.
        if block[0].count("\n") <= LONGEST * 4:
            return block[0]
        # LLVM sinks what scales a product's sums past every cut, and then has to spill the sums.
        if block[0].count("\n") <= HUGE and PRODUCT.search(block[0]):
            return block[0]
        lines = block[0].splitlines(keepends=True)
        first, last = divisible_span(lines)
        for index in range(first + LONGEST, last - LONGEST // 2, LONGEST):
            cuts += 1
            lines[index] = _cut(cuts) + lines[index]
        return "".join(lines)

    return _BLOCK.sub(cut, text)


def divisible_span(lines: list[str]) -> tuple[int, int]:
    """Of a block: its phis and allocas must stay at its head, and a switch takes several lines."""
    heads = (n for n, line in enumerate(lines) if " = phi " in line or " = alloca " in line)
    last = next((n for n, line in enumerate(lines) if line.startswith("  switch ")), len(lines))
    return max(heads, default=0), last


def _cut(number: int) -> str:
    name = f"cut.{number}"
    return (
        f"  %{name}.size = call {_SIZE}\n"
        f"  %{name}.never = icmp eq i32 %{name}.size, {_BEYOND_ANY_LDS + number}\n"
        f"  br i1 %{name}.never, label %{name}.skipped, label %{name}\n"
        f"{name}.skipped:\n  call {_NOTHING} 0)\n  br label %{name}\n"
        f"{name}:\n"
    )


def has_huge_function(text: str) -> bool:
    return any(function.count("\n") > HUGE for function in text.split("\ndefine "))


def break_integer_chains(text: str, wave_size: int) -> str:
    """Put an annotation, which costs no instruction, on integers that live from part to part.

    For each integer as wide as a wave that leaves its block, the back end visits all that is
    computed from it, to see whether it is a mask of lanes. It stops only at an intrinsic. `text`
    is optimised IR in which every value has a name.
    """
    functions = text.split("\ndefine ")
    return "\ndefine ".join(
        _annotated(function.split("\n"), f"i{wave_size}")
        if function.count("\n") > HUGE
        else function
        for function in functions
    )


def _annotated(lines: list[str], type: str) -> str:
    operation = (
        rf"(?:select i1 \S+|add|sub|mul|and|or|xor|shl|[la]shr|phi|freeze)(?: [a-z]+)* {type} "
    )
    definition = re.compile(rf"  ({_VALUE}) = {operation}")
    defined = {found[1]: n for n, line in enumerate(lines) if (found := definition.match(line))}
    crossing = {
        defined[name]: name
        for n, line in enumerate(lines)
        for name in re.findall(_VALUE, line)
        if defined.get(name, n) // LONGEST != n // LONGEST
    }
    rewritten: list[str] = []
    waiting: list[str] = []
    for n, line in enumerate(lines):
        if waiting and " = phi " not in line:  # a block's phis come before all else
            rewritten += waiting
            waiting = []
        if name := crossing.get(n):
            line = line.replace(name, f"%bare.{n}", 1)
            arguments = f"{type} %bare.{n}, ptr null, ptr null, i32 0"
            waiting.append(f"  {name} = call {type} @llvm.annotation.{type}.p0({arguments})")
        rewritten.append(line)
    return "\n".join(rewritten)
