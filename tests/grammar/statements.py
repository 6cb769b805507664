"""Example statements for the forms of the instruction table, and a kernel to hold them."""

import itertools
import math
import random
import re

from ptxc.grammar.forms import forms, table
from ptxc.grammar.roles import roles
from ptxc.ir.opcode import opcode
from ptxc.ir.types import TYPES

REGISTERS = ("pred", "b8", "b16", "b32", "b64", "b128")
CONSTANTS = {"alignment": 16, "choice": 0, "count": 64, "table": 0x96}
DECLARATIONS = " ".join(f".reg .{name} %{name}_<64>;" for name in REGISTERS)
AXES = {"1d": 1, "a1d": 1, "2d": 2, "a2d": 2}
# What came after PTX 9.0, the version that these tests ask ptxas for.
NEWER = re.compile(
    r"clmad|8x4|2pi|readonly|valid_addr|applypriority\.async|fence\.alias|fence\.proxy\.alias\.a"
    r"|add\.sat\.u32|^set\.\w+\.[us]16x2|f32x2\.f16x2|satfinite\.e4m3x2\.bf16x2|cvt\.rn\.bf16x2\.e"
    r"|bulk\.relaxed"
)
NEIGHBOURS = (
    "rn rz rni ftz sat satfinite relu approx lo wide NaN abs uni aligned sync noftz global "
    "shared local relaxed acquire release volatile weak gpu v2 v4 L2::cache_hint"
)
SCALARS = "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64"


def supported_forms():
    return [form for name in table().rows for form in forms(name) if not form.refusal]


def spell(form, words):
    return ".".join([form.name, *filter(None, words)])


def choices(form):
    found = [slot.choices if slot.required else ("", *slot.choices) for slot in form.slots]
    # The widths of a `wgmma` are one form of ever more registers.
    return [words[:2] if words[0].startswith("m64") else words for words in found]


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


def neighbours(form):
    """Spellings one word away from the form's plainest."""
    words = [option[0] for option in choices(form) if option[0]]
    yield from (spell(form, [*words, extra]) for extra in NEIGHBOURS.split() if extra not in words)
    for index, word in enumerate(words):
        for other in SCALARS.split() if word in TYPES else [""]:
            yield spell(form, [*words[:index], other, *words[index + 1 :]])


def statement(form, spelling, optional=False):
    """`spelling` with operands that fill the form's roles, the optional ones too if asked."""
    decoded = opcode(spelling)
    numbers = itertools.count()

    def register(bits):
        return f"%{'pred' if bits == 1 else f'b{max(8, bits)}'}_{next(numbers)}"

    def vector(bits, count):
        return "{" + ", ".join(register(bits) for _ in range(count)) + "}"

    def coordinates(count):
        """A vector of three is padded to four."""
        return vector(32, count)[:-1] + ", 0}" if count == 3 else vector(32, count)

    def operand(role):
        axes = next((AXES[word] for word in decoded.words if word in AXES), 3)
        layers = bool(decoded.which("a1d", "a2d", "acube"))
        if role.shape == "value":
            text = vector(role.type.bits, role.length) if role.length else register(role.type.bits)
            if "." in role.allows and role.is_result and not decoded.name[-1].isdigit():
                text += ".h1"
            wants_pair = role.pair == "&" or (role.pair and optional)
            return f"{text}|{register(1)}" if wants_pair else text
        if role.shape == "constant":
            return str(CONSTANTS.get(role.name, (1, *role.values)[-1]))
        if role.shape == "texture" and "tensor" in decoded.modifiers:
            rank = int(decoded.which("1d", "2d", "3d", "4d", "5d")[:1] or 1)
            return f"[{register(64)}, {vector(32, rank)}]"
        if role.shape == "any":
            return register(32) if role.name == "depth" else coordinates(axes)
        return {
            "address": lambda: f"[{address(role)}]",
            "texture": lambda: f"[{register(64)}, {coordinates(axes + layers)}]",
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


def module(*bodies, version="9.0", target="sm_100a"):
    """A kernel for each list of statements, one a line. The first is on line FIRST_LINE."""
    header = f".version {version}\n.target {target}\n.address_size 64\n"
    header += ".const .b8 table[8]; .func callee() { trap; }\n"
    return header + "".join(
        f".visible .entry kernel{index}(.param .align 32 .b8 parameter[32]) {{\n"
        f"{DECLARATIONS} .local .b8 stack[8]; .param .align 32 .b8 argument[32];"
        " targets: .branchtargets end, stop;\n" + "\n".join(body) + "\nend: ret;\nstop: exit;\n}\n"
        for index, body in enumerate(bodies)
    )


FIRST_LINE = 7


def live(text, has_result):
    """The statement after loads of its sources and before stores of its results.

    Generic addresses stay generic, because the kernel stores one of local memory.
    """
    first = re.match(r"\S+ (\{.*?\}\S*|\S+)", text)
    results = re.findall(r"%\w+", first[1]) if has_result and first else []
    before = ["cvta.local.u64 %b64_62, stack;", "ld.param.b64 %b64_63, [parameter];"]
    before.append("st.volatile.global.b64 [%b64_63], %b64_62;")
    after = []
    if text.startswith(("addc", "subc", "madc")):
        after.append("addc.u32 %b32_61, 0, 0; st.volatile.global.b32 [%b64_63], %b32_61;")
    if text.startswith("stackrestore"):
        after.append("stacksave.u64 %b64_61; st.volatile.global.b64 [%b64_63], %b64_61;")
    for name, kind in dict.fromkeys(re.findall(r"(%(pred|b\d+)_\d+)", text)):
        if name in results and text.startswith("wgmma"):
            before.append(f"ld.volatile.global.{kind} {name}, [%b64_63];")
        if name in results:
            store = "st.volatile.global"
            after.append(
                f"@{name} {store}.b32 [%b64_63], 1;"
                if kind == "pred"
                else f"{store}.{kind} [%b64_63], {name};"
            )
        elif kind == "pred":
            before.append("ld.volatile.global.b32 %b32_63, [%b64_63];")
            before.append(f"setp.ne.b32 {name}, %b32_63, 0;")
        else:
            before.append(f"ld.volatile.global.{kind} {name}, [%b64_63];")
    return " ".join([*before, text, *after])
