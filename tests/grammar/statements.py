"""Example statements for the forms of the instruction table, and a kernel to hold them."""

import itertools
import math
import random

from ptxc.grammar.forms import forms, table
from ptxc.grammar.roles import roles
from ptxc.ir.opcode import opcode

REGISTERS = ("pred", "b8", "b16", "b32", "b64", "b128")
CONSTANTS = {"alignment": 16, "count": 64, "table": 0x96}
DECLARATIONS = " ".join(f".reg .{name} %{name}_<64>;" for name in REGISTERS)
DIMENSIONS = {"1d": 1, "2d": 2, "a1d": 2}


def supported_forms():
    return [form for name in table().rows for form in forms(name) if not form.refusal]


def spell(form, words):
    return ".".join([form.name, *filter(None, words)])


def choices(form):
    return [slot.choices if slot.required else ("", *slot.choices) for slot in form.slots]


def spellings(form, limit):
    """All of a form's spellings, or else each choice at least once and a seeded sample."""
    options = choices(form)
    if math.prod(map(len, options)) <= limit:
        return [spell(form, words) for words in itertools.product(*options)]
    plain = [option[0] for option in options]
    picked = [
        [*plain[:index], word, *plain[index + 1 :]]
        for index, option in enumerate(options)
        for word in option
    ]
    generator = random.Random(spell(form, plain))
    picked += [[generator.choice(option) for option in options] for _ in range(limit // 2)]
    return list(dict.fromkeys(spell(form, words) for words in picked))


def statement(form, spelling, optional=False):
    """`spelling` with operands that fill the form's roles, the optional ones too if asked."""
    decoded = opcode(spelling)
    numbers = itertools.count()

    def register(bits):
        return f"%{'pred' if bits == 1 else f'b{max(8, bits)}'}_{next(numbers)}"

    def vector(bits, count):
        return "{" + ", ".join(register(bits) for _ in range(count)) + "}"

    def operand(role):
        lanes = next((DIMENSIONS[word] for word in decoded.words if word in DIMENSIONS), 4)
        if role.shape == "value":
            text = vector(role.type.bits, role.length) if role.length else register(role.type.bits)
            if "." in role.allows and role.is_result and not decoded.name[-1].isdigit():
                text += ".h1"
            wants_pair = role.pair == "&" or (role.pair and optional)
            return f"{text}|{register(1)}" if wants_pair else text
        if role.shape == "constant":
            return str(role.values[-1] if role.values else CONSTANTS.get(role.name, 1))
        if role.shape == "any":
            count = 1 if decoded.which("a1d") else 2 if decoded.which("a2d", "a2dms") else lanes
            return register(32) if role.name == "depth" else vector(32, count)
        return {
            "address": lambda: f"[{address(role)}]",
            "texture": lambda: f"[{register(64)}, {vector(32, lanes)}]",
            "integer": lambda: register(64),
            "label": lambda: "end",
            "labels": lambda: "targets",
            "call": lambda: "callee",
        }[role.shape]()

    def address(role):
        if role.space != "param":
            return register(64)
        return "argument" if decoded.name == "st" or decoded.which("param::func") else "parameter"

    wanted = [role for role in roles(decoded, form.operands) if optional or not role.optional]
    return f"{spelling} {', '.join(map(operand, wanted))}".strip() + ";"


def module(statements, version="9.0", target="sm_100a"):
    """A kernel with one statement a line. The first is on line FIRST_LINE."""
    body = "\n".join(statements)
    return f""".version {version}
.target {target}
.address_size 64
.func callee() {{ ret; }}
.visible .entry kernel(.param .align 32 .b8 parameter[32]) {{
{DECLARATIONS} .param .align 32 .b8 argument[32]; targets: .branchtargets end;
{body}
end: ret;
}}
"""


FIRST_LINE = 7
