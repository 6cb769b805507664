"""One kernel as it is being written: its launch, its memory and its functions."""

from __future__ import annotations

import math
import random
import re
from dataclasses import dataclass

INPUTS = 512
_WHOLE_ROWS = [(32,), (64,), (64,), (96,), (128,), (32, 2), (32, 3), (64, 2), (32, 2, 2)]
_ODD_ROWS = [(16, 2), (16, 4), (8, 8), (48, 2), (8, 4, 2), (4, 4, 4), (1, 64), (2, 2, 16), (24, 4)]
_RAGGED = [(33,), (48,), (80,), (20,), (5, 7), (33, 2), (40, 3), (3, 5, 7), (1, 1, 40), (16, 3)]
_MOST_SHARED = 1500
_COMMON = "const u32* in, u32* out, u32* mem, u32 zero"
_PRELUDE = """\
using u32 = unsigned;
using u64 = unsigned long long;
#define FULL 0xffffffffu
#define CALLED __device__ __noinline__
#define VOLATILE(p) (*(volatile u32*)(p))
#define PTX(text, ...) asm volatile(text : __VA_ARGS__ : "memory")
#define SPECIAL(name) [] { u32 r; asm("mov.u32 %0, %%" name ";" : "=r"(r)); return r; }()
#define RESULT(text, at) [&] { u32 r; PTX(text, "=r"(r) : "l"(at)); return r; }()
#define GID (blockIdx.x * NT + T)
#define BASE (T & ~31u)
#define EXISTING (NT - BASE < 32 ? (1u << NT % 32) - 1 : FULL)
"""


@dataclass(frozen=True)
class Place:
    """What holds where a statement stands."""

    mask: str = "FULL"  # all lanes that it names run the statement, or exit; empty if unknown
    block: bool = True  # so do all threads of the block
    round: str = "0"  # numbers the times that the statement runs, from 0 to `rounds`
    rounds: int = 1
    may_exit: bool = True
    in_function: bool = False


class Kernel:
    """Statements work on the variables `a` and `b`. Other names are vN, or pN for pointers."""

    def __init__(self, seed: int, number: int) -> None:
        self.rng = rng = random.Random(f"waiting {seed} {number}")
        anyhow = [(rng.randint(2, 100),), (rng.randint(2, 13), rng.randint(2, 9))]
        shapes = rng.choices([_WHOLE_ROWS, _ODD_ROWS, _RAGGED + anyhow * 2], [9, 6, 5])[0]
        self.shape = (*rng.choice(shapes), 1, 1)[:3]
        self.threads = math.prod(self.shape)
        self.warps = -(-self.threads // 32)
        self.blocks = rng.choice([1, 1, 1, 2])
        self.is_dynamic = self.chance(0.2)
        self.exited = False  # whether a thread may have ended by the statement being written
        self.tags: list[str] = []
        self.functions: list[str] = []
        self.preparations: list[str] = []  # what thread 0 does before the first barrier
        self.names = self.global_words = self.shared_words = self.totals = self.barriers = 0

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices):
        return self.rng.choice(choices)

    def weighted(self, weights: dict):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def named(self, choices: dict, **weights: int):
        """Pick a value, and put its key in the kernel's name."""
        self.tags.append(self.weighted({name: weights.get(name, 1) for name in choices}))
        return choices[self.tags[-1]]

    def name(self, prefix: str = "v") -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def value(self) -> str:
        n = self.rng.randrange(1, 99)
        return self.pick("a", "b", "(a ^ b)", f"(a + {n})", f"(b * {n | 1})", "(a + T)", "(b >> 3)")

    def absorb(self, value: str) -> str:
        into = self.pick("a", "b")
        return f"{into} = {into} * {self.pick(3, 5, 9)} + ({value});\n"

    def fence(self) -> str:
        return self.pick("__threadfence();\n", "__threadfence_block();\n")

    def memory(self, place: Place, words: int) -> tuple[str, str]:
        """A pointer to zeroed words that are new in each block and round, and its declaration."""
        words += words % 2
        size, offset = words * place.rounds, f"{place.round} * {words}"
        kind = self.pick("global", "global", "shared", "shared", "either")
        if self.shared_words + size > _MOST_SHARED:
            kind = "global"
        at = wide = f"mem + blockIdx.x * WORDS + {self.global_words}"
        if kind != "shared":
            self.global_words += size
        if kind != "global":
            at = self.shared(size)
        if kind == "either":
            at = f"(in[{self.rng.randrange(99)} + blockIdx.x] & 1 ? {at} : {wide})"
        name = self.name("p")
        return name, f"u32* {name} = {at} + {offset};\n"

    def shared(self, words: int) -> str:
        self.shared_words += words
        return f"pool + {self.shared_words - words}"

    def total(self) -> str:
        """The address of a word of the output that belongs to the block."""
        self.totals += 1
        return f"(out + {self.blocks * (self.threads + self.totals - 1)} + blockIdx.x)"

    def barrier_numbers(self, count: int) -> int:
        self.barriers += count
        assert self.barriers < 16
        return self.barriers - count + 1

    def living(self, mask: str, exited: bool) -> str:
        """The lanes of a mask that are running. If some have `exited`, this is a warp operation."""
        if exited:
            return f"__ballot_sync({mask}, 1)"
        return f"({mask} & EXISTING)" if self.threads % 32 else mask

    def leave(self, place: Place) -> str:
        self.exited = True
        way = 'asm volatile("exit;");' if place.in_function or self.chance(0.2) else "return;"
        return f"out[GID] = a - b;\n{way}\n"

    def outline(self, known: int, *bodies: str) -> tuple[list[str], str]:
        """Make a function of each body, which may use the first `known` names.

        Returns the functions' names and their arguments. In a body, AGAIN calls the function
        itself with one less in `depth`, which the caller of `call` supplies.
        """
        used = set(re.findall(r"\b([vp])(\d+)\b", "".join(bodies)))
        outer = sorted(kind + number for kind, number in used if int(number) <= known)
        parameters = "".join(f", u32{'*' * (name[0] == 'p')} {name}" for name in outer)
        arguments = ", ".join(["in, out, mem, zero, a, b", *outer])
        names = [self.name("f") for _ in bodies]
        for name, body in zip(names, bodies, strict=True):
            body = body.replace("AGAIN", self.call(name, arguments, "depth - 1"))
            self.functions.append(
                f"CALLED u64 {name}({_COMMON}, u32 a, u32 b{parameters}, u32 depth) {{\n"
                f"{body}return u64(b) << 32 | a;\n}}\n"
            )
        return names, arguments

    def call(self, callee: str, arguments: str, depth: str = "0") -> str:
        return f"{{ u64 both = {callee}({arguments}, {depth}); a = both; b = both >> 32; }}\n"

    def helper(self, parameters: str, body: str) -> str:
        name = self.name("f")
        self.functions.append(f"CALLED u32 {name}({parameters}) {{ {body} }}\n")
        return name

    def source(self, body: str, bounds: str) -> str:
        x, y, z = self.shape
        thread = "(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))"
        count = self.pick("(blockDim.x * blockDim.y * blockDim.z)", f"{self.threads}u")
        if y == z == 1 and self.chance(0.8):
            thread, count = "threadIdx.x", self.pick("blockDim.x", f"{x}u")
        elif z == 1:
            thread = self.pick(
                thread, f"(threadIdx.x + {self.pick(x, 'blockDim.x')} * threadIdx.y)"
            )
        lane = self.pick("(T & 31)", 'SPECIAL("laneid")', "threadIdx.x" if x == 32 else "(T % 32)")
        pool = start = ""
        if self.shared_words:
            size = "" if self.is_dynamic else self.shared_words
            pool = f"{'extern ' * self.is_dynamic}__shared__ __align__(8) u32 pool[{size}];\n"
            start = "#pragma unroll 1\n"
            start += f"for (u32 i = T; i < {self.shared_words}; i += NT) pool[i] = 0;\n"
            wait = "__syncwarp();\n" if self.warps == 1 else "__syncthreads();\n"
            start += wait
            if self.preparations:
                start += f"if (T == 0) {{\n{''.join(self.preparations)}}}\n{wait}"
        return (
            f"{_PRELUDE}#define T {thread}\n#define NT {count}\n#define LANE {lane}\n"
            f"#define WORDS {self.global_words}\n{pool}{''.join(self.functions)}"
            f'extern "C" __global__ void {bounds}k({_COMMON}) {{\n'
            f"u32 a = in[GID], b = in[GID + 200];\n{start}{body}out[GID] = a + 7 * b;\n}}\n"
        )
