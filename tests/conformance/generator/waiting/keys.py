"""Values to branch on. Most that differ within a warp are made to look as if they did not."""

from __future__ import annotations

from functools import cache
from itertools import product

from tests.conformance.generator.waiting.kernel import Kernel, Place

BLOCK, WARP, LANE = range(3)  # the largest unit in which a value is sure to be the same

# Each reads alike in C and in Python. x, y and z are a thread's indices; X and Y are the extents.
_OF_INDICES = (
    "y", "z", "y + z", "y >> 1", "y == 0", "z == 0", "y < zero + 1", "x >> 5", "x < 32", "x >= 32",
    "x >> 6", "x < zero + 32", "x <= 32", "x > 32", "x < 31", "x == 32", "x < zero + 40", "x >> 4",
    "x < (zero + 48 & -16)", "x <= (zero + 32 & -32)", "x + zero + 16 >> 5", "x + 1 >> 5",
    "x + zero + 7 < 32", "x + 32 >> 5", "x * 2 >> 5", "x * 3 >> 5", "(x ^ 16) + 16 >> 5",
    "(x | 15) >> 4", "(x & 48) == 0", "(x & 32) == 0", "(x & -32) == 0", "x + y * 16 >> 5",
    "x + y * 32 >> 5", "x + y * X >> 5", "x + y * Y >> 5", "x + y >> 5", "x + X >> 5",
    "x < X >> 1", "X - 1 - x >> 5", "160 - x >> 5", "159 - x >> 5", "x % 48 >> 5", "x % 24 < 16",
    "x << 27 >> 31", "x + z * X >> 5", "x * x >> 10", "x + x + 32 >> 6", "(x + 8 & -32) == 32",
)  # fmt: skip
_IN_C = {"x": "threadIdx.x", "y": "threadIdx.y", "z": "threadIdx.z"}
_IN_C |= {"X": "blockDim.x", "Y": "blockDim.y"}


@cache
def _of_indices(shape: tuple[int, ...], level: int) -> list[str]:
    """Those whose lowest bit splits a warp; or, for WARP, only tells warps apart."""
    width, height, depth = shape
    found = []
    for text in _OF_INDICES:
        code = compile(text, "key", "eval")
        values = [
            int(eval(code, {"x": x, "y": y, "z": z, "X": width, "Y": height, "zero": 0}))
            for z, y, x in product(range(depth), range(height), range(width))
        ]
        warps = [values[first : first + 32] for first in range(0, len(values), 32)]
        splits = any(len({value & 1 for value in warp}) > 1 for warp in warps)
        whole = all(len(set(warp)) == 1 for warp in warps) and len(set(values)) > 1
        if splits if level == LANE else whole:
            found.append(" ".join(_spelt(word) for word in text.split()))
    return found


def _spelt(word: str) -> str:
    letter = word.strip("()")
    return word.replace(letter, _IN_C.get(letter, letter))


def key(k: Kernel, place: Place, level: int) -> tuple[str, str]:
    """A new variable, and the statements that set it."""
    name = k.name()
    text = (_for_block, _for_warp, _for_lane)[level](k, place)
    if "KEY" not in text:
        text = f"KEY = {text};"
    return name, f"u32 {name};\n{{ {text.replace('KEY', name)} }}\n"


def _for_block(k: Kernel, _: Place) -> str:
    n = k.rng.randrange(99)
    return k.pick(f"in[{n} + blockIdx.x]", f"in[{n}] >> 4", f"zero + {n}", f"blockIdx.x + {n}")


def _for_warp(k: Kernel, place: Place) -> str:
    n = k.rng.randrange(99)
    choices = ["T / 32", f"in[{n} + T / 32]", "(T >> 5) + zero + 1", "T < 32"]
    if place.mask == "FULL":
        choices += ["__ballot_sync(FULL, a >> 9 & 1) % 7", "__reduce_add_sync(FULL, b) >> 5"]
        choices += ["__shfl_sync(FULL, T / 32, 0)"] * (not k.exited)
    indices = _of_indices(k.shape, WARP)
    return k.pick(*indices) if indices and k.chance(0.5) else k.pick(*choices)


def _for_lane(k: Kernel, place: Place) -> str:
    indices = _of_indices(k.shape, LANE)
    if indices and k.chance(0.45):
        text = k.pick(*indices)
        return k.pick(text, text, text, f"in[({text}) % 64 + {k.rng.randrange(99)}] >> 3")
    bit, n = f"(a >> {k.rng.randrange(8, 24)} & 1)", k.rng.randrange(99)
    plain = [f"a >> {k.rng.randrange(24)}", "LANE", "LANE == 0", "T == NT - 1", "LANE >> 4"]
    hidden = [
        # Uniform in every round, but lanes leave in different rounds.
        f"KEY = 0;\n#pragma unroll 1\nwhile (in[{n} + KEY] % 5 > b % 5 && KEY < 3) KEY++;",
        "u32 i = zero;\n#pragma unroll 1\ndo KEY = in[i++]; while (i <= a >> 30);",
        # A choice between constants.
        f"KEY = 2; if {bit} {{ KEY = 1; atomicAdd(TOTAL, 1); }}",
        f"KEY = {bit} ? zero + 1 : in[{n}] & 2;",
        # Through the thread's own memory, at a uniform address.
        f"u32 own[4] = {{}}; own[a >> 30] = 1; KEY = own[zero + {n % 4}];",
        f"volatile u32 own = zero; if {bit} own = 1; KEY = own;",
        "u32 own[2] = {a >> 9, b >> 9}; KEY = READ(zero ? in : own);",
        "KEY = zero; SET(&KEY, a);",
        # Through calls and rarer instructions.
        "KEY = WHO();",
        "KEY = SAME(a >> 11);",
        '__popc(SPECIAL("lanemask_lt"))',
        'SPECIAL("lanemask_eq") > 0xffff',
        "u32(float(T) * 0.07f)",
        "u32((u64(T) << 28) + zero >> 32)",
        'asm("{ .reg .u32 t; add.cc.u32 t, %1, %1; addc.u32 %0, 0, 0; }" : "=r"(KEY) : "r"(a));',
        'asm("{ .reg .pred p; setp.lt.s32 p, %1, 0; mov.u32 %0, 0; @p mov.u32 %0, 1; }"'
        ' : "=&r"(KEY) : "r"(b));',
    ]
    of_warp = []
    if place.mask == "FULL":
        half = "0xffffu << (LANE & 16)"
        of_warp += [
            f"__ballot_sync({half}, {bit}) % 7",
            f"__any_sync({half}, LANE == 3)",
            f"__reduce_max_sync({half}, LANE) >> 4",
            f"__ffs(__match_any_sync(FULL, {bit}))",
            "if (LANE < 16) KEY = __all_sync(0xffff, 1); else KEY = __all_sync(0xffff0000, 0);",
        ]
    if place.mask == "FULL" and not k.exited and k.threads % 32 == 0:
        of_warp += [
            "__shfl_sync(FULL, LANE >> 4, 0, 16)",
            "__shfl_sync(FULL, a >> 7, zero, 8)",
            "__shfl_sync(FULL, a >> 7, LANE & 3)",
            "__shfl_xor_sync(FULL, b >> 7, 1)",
            'PTX("{ .reg .pred p; .reg .u32 t; shfl.sync.up.b32 t|p, 0, 9, 0, -1; '
            'selp.u32 %0, 1, 0, p; }", "=r"(KEY) :);',
        ]
    text = k.pick(*k.pick(plain, hidden, hidden, of_warp or hidden))
    for word, make in {
        "TOTAL": k.total,
        "READ": lambda: k.helper("const u32* p", "return p[1];"),
        "SET": lambda: k.helper("u32* p, u32 x", "if (x & 256) *p = 1; return 0;"),
        "WHO": lambda: k.helper("", "return T / 3;"),
        "SAME": lambda: k.helper("u32 x", "if (x & 4) return 1; return x & 2;"),
    }.items():
        if word in text:
            text = text.replace(word, make())
    return text
