"""Seeded random whole kernels, as CUDA source.

Every kernel has one right answer. Each statement knows how far its control flow is uniform and
which lanes run it, so barriers stand where the whole block arrives, warp operations name the
lanes that take part, and threads read each other's shared memory only between barriers.
"""

from __future__ import annotations

import itertools
import random
from dataclasses import dataclass, replace

BLOCK, WARP, LANE = range(3)  # the largest unit whose threads all take the same path
_VALUES = ("a", "b", "c", "d")
_FEATURES = ("barrier", "warp", "masks", "meet", "exit", "local", "call", "atomic", "goto", "wide")
_PRELUDE = """\
//#defaults group=random n=1024
#include "shorthand.cuh"
__shared__ u32 box[160];
// The value of a lane that is not running is undefined, so it is replaced.
__device__ inline u32 from(u32 mask, u32 got, u32 lane) {
  return __ballot_sync(mask, 1) >> lane % 32 & 1 ? got : 1;
}
"""


@dataclass(frozen=True)
class Place:
    """What holds where a statement stands."""

    uniform: int
    mask: str  # the lanes of the warp that run it; empty where they are not known
    depth: int = 0
    in_kernel: bool = True
    may_break: bool = False


class _Writer:
    def __init__(self, seed: int, number: int) -> None:
        self.rng = random.Random(f"{seed} {number}")
        self.features = {name for name in _FEATURES if self.rng.random() < 0.55}
        if self.rng.random() < 0.7:
            self.features.discard("meet")
        self.threads = self.rng.choice([32, 64, 64, 96, 128, 128, 160, 40, 72])
        self.whole_warps = self.threads % 32 == 0
        self.names = (f"v{k}" for k in itertools.count())
        self.functions: list[str] = []
        self.budget = self.rng.randint(14, 30)

    def value(self, depth: int = 0) -> str:
        pick, number = self.rng.choice, self.rng.randrange
        if depth > 1 or self.rng.random() < 0.3:
            return pick([*_VALUES, *_VALUES, "TID", f"{number(1, 99)}u", f"{number(1 << 32)}u"])
        x, y = self.value(depth + 1), self.value(depth + 1)
        options = [f"({x} {op} {y})" for op in "++-*^^|&"]
        options += [
            f"({x} >> {y} % 32)",
            f"({x} << {number(1, 9)})",
            f"u32(int({x}) >> {number(1, 31)})",
            f"min({x}, {y})",
            f"__umulhi({x}, {y})",
            f"u32(__popc({x}))",
            f"in[{x} % 1024]",
            f"({x} < {y} ? {pick(_VALUES)} : {x})",
            f"__byte_perm({x}, {y}, {number(0x7777) & 0x7777})",
        ]
        if "wide" in self.features:
            options += [
                f"({x} / ({y} | 1))",
                f"u32((u64({x}) * {y} + a) >> {number(1, 40)})",
                f"u32(short({x}))",
                f"__float2uint_rz(__fmaf_rn(float({x}), 0.37f, float({y} % 999)))",
                f"u32(__double2ll_rn(__dmul_rn(double({x}), 1.7)))",
            ]
        return pick(options)

    def varying(self, uniform: int) -> str:
        """A value that is the same in all threads of a unit."""
        offset = self.rng.randrange(800)
        if uniform == BLOCK:
            return f"in[{offset} + blockIdx.x]"
        if uniform == WARP:
            return self.rng.choice([f"in[{offset} + WARP]", f"(WARP + {offset})"])
        return self.rng.choice(
            [f"({self.value(1)} + {self.rng.choice(_VALUES)})", f"(TID + {offset})"]
        )

    def condition(self, uniform: int) -> str:
        modulus = self.rng.choice([2, 2, 3, 5])
        return f"{self.varying(uniform)} % {modulus} {self.rng.choice(['==', '!='])} 0"

    def block(self, place: Place) -> str:
        count = self.rng.randint(1, 3)
        return (
            "{\n"
            + "".join(self.statement(replace(place, depth=place.depth + 1)) for _ in range(count))
            + "}\n"
        )

    def statement(self, place: Place) -> str:
        self.budget -= 1
        has, nests = self.features.__contains__, self.budget > 0 and place.depth < 4
        weights = {
            self.assign: 3,
            self.branch: 4 * nests,
            self.loop: 3 * nests,
            self.switch: nests,
            self.tangle: nests * has("goto"),
            self.call: 2 * (nests and has("call") and place.in_kernel),
            self.barrier: 5 * (has("barrier") and place.uniform == BLOCK),
            self.across_warp: 5 * (has("warp") and bool(place.mask)),
            self.meet: 2 * (has("meet") and bool(place.mask)),
            self.leave: has("exit") and place.in_kernel and place.depth > 0,
            self.skip: 2 * place.may_break,
            self.array: 2 * has("local"),
            self.atomic: has("atomic"),
        }
        return self.rng.choices(list(weights), list(weights.values()))[0](place)

    def assign(self, _: Place) -> str:
        return f"{self.rng.choice(_VALUES)} {self.rng.choice(['+=', '^=', '-='])} {self.value()};\n"

    def narrow(self, place: Place) -> tuple[int, Place]:
        """How a new branch varies, and the place inside it, whose mask the caller may set."""
        uniform = self.rng.choice([BLOCK, WARP, LANE, LANE])
        mask = "" if uniform == LANE else place.mask
        return uniform, replace(place, uniform=max(uniform, place.uniform), mask=mask)

    def tracks(self, place: Place, uniform: int) -> bool:
        return uniform == LANE and bool(place.mask) and "masks" in self.features

    def branch(self, place: Place) -> str:
        uniform, inner = self.narrow(place)
        taken, arms = next(self.names), [inner, inner]
        text = f"bool {taken} = {self.condition(uniform)};\n"
        if self.tracks(place, uniform):
            yes, no = next(self.names), next(self.names)
            text += (
                f"u32 {yes} = __ballot_sync({place.mask}, {taken}), {no} = {place.mask} & ~{yes};\n"
            )
            arms = [replace(inner, mask=yes), replace(inner, mask=no)]
        text += f"if ({taken}) {self.block(arms[0])}"
        return (
            "{\n"
            + text
            + (f"else {self.block(arms[1])}" if self.rng.random() < 0.6 else "")
            + "}\n"
        )

    def loop(self, place: Place) -> str:
        uniform, inner = self.narrow(place)
        i, n, mask = next(self.names), next(self.names), next(self.names)
        start, test = f"u32 {i} = 0, {n} = {self.varying(uniform)} % 4", f"{i} < {n}"
        if self.tracks(place, uniform):
            start += f", {mask} = {place.mask}"
            test = f"{mask} = __ballot_sync({mask}, {test}), {test}"
            inner = replace(inner, mask=mask)
        elif self.rng.random() < 0.3:
            inner = replace(inner, uniform=LANE, mask="")
        body = self.block(replace(inner, may_break=inner.uniform == LANE and not inner.mask))
        return f"#pragma unroll 1\nfor ({start}; {test}; {i}++, a += {i}) {body}"

    def skip(self, _: Place) -> str:
        return f"if ({self.condition(LANE)}) {self.rng.choice(['break', 'continue'])};\n"

    def switch(self, place: Place) -> str:
        uniform, inner = self.narrow(place)
        inner, text = replace(inner, may_break=False), ""
        for k in range(self.rng.randint(2, 4)):
            text += f"case {k}: {self.block(inner)}{self.rng.choice(['break;', 'break;', ''])}\n"
        return f"switch ({self.varying(uniform)} % 5) {{\n{text}}}\n"

    def tangle(self, place: Place) -> str:
        """A loop with two entries."""
        inner = replace(place, uniform=LANE, mask="", may_break=False)
        n, top, middle = next(self.names), next(self.names), next(self.names)
        return (
            f"{{\nu32 {n} = {self.varying(LANE)} % 3;\nif ({self.condition(LANE)}) goto {middle};\n"
            f"{top}: {self.block(inner)}{middle}: {self.block(inner)}if ({n}--) goto {top};\n}}\n"
        )

    def call(self, place: Place) -> str:
        indirect = self.rng.random() < 0.3
        mask = place.mask if place.mask in ("", "FULL") else "mask"
        inner = Place(place.uniform, mask, 2, in_kernel=False)
        if indirect:
            inner = replace(inner, uniform=LANE, mask="")
        names = [next(self.names) for _ in range(1 + indirect)]
        for name in names:
            again = f"if (n) d += {name}(in, out, p, b, c, mask, n - 1);\n" * (
                self.rng.random() < 0.25
            )
            self.functions.append(
                f"CALLED u32 {name}(const u32* in, u32* out, u32* p, u32 a, u32 b, u32 mask, "
                "u32 n) {\n"
                f"u32 c = *p, d = a ^ 5, own[8] = {{a, b}};\n{self.block(inner)}*p += b;\n{again}"
                "return a + 3 * b + 5 * c + 7 * d;\n}\n"
            )
        callee = f"({self.condition(LANE)} ? {names[0]} : {names[-1]})" if indirect else names[0]
        places = ["own + b % 8", "out + 320 + GID", "(a & 1 ? own : out + 320 + GID)"]
        arguments = f"in, out, {self.rng.choice(places)}, {self.value(1)}, c, {place.mask or 0}, 1"
        return f"{self.rng.choice(_VALUES)} += {callee}({arguments});\n"

    def barrier(self, _: Place) -> str:
        into = self.rng.choice(_VALUES)
        if self.rng.random() < 0.25:
            return (
                f"{into} += "
                f"__syncthreads_{self.rng.choice(['count', 'or'])}({self.condition(LANE)});\n"
            )
        read = f"{into} += box[{self.value(1)} % {self.threads}];"
        return (
            "__syncthreads();\nbox[TID] = "
            f"{self.value(1)};\n__syncthreads();\n{read}\n__syncthreads();\n"
        )

    def across_warp(self, place: Place) -> str:
        mask, x, step = place.mask, self.value(1), self.rng.choice([1, 2, 3, 4, 8, 16, 21])
        into, lane = self.rng.choice(_VALUES), next(self.names)
        everyone = mask == "FULL" and "exit" not in self.features

        def shuffle(call: str, source: str) -> str:
            return call if everyone else f"from({mask}, {call}, {source})"

        if self.rng.random() < 0.15:
            read = shuffle(f"box[min(TID ^ {step}, {self.threads - 1})]", f"LANE ^ {step}")
            return f"box[TID] = {x};\n__syncwarp({mask});\n{into} += {read};\n__syncwarp({mask});\n"
        result = self.rng.choice(
            [
                shuffle(f"__shfl_xor_sync({mask}, {x}, {step})", f"LANE ^ {step}"),
                shuffle(f"__shfl_sync({mask}, {x}, {lane})", lane),
                shuffle(
                    f"__shfl_up_sync({mask}, {x}, {step})", f"LANE < {step} ? LANE : LANE - {step}"
                ),
                shuffle(f"__shfl_down_sync({mask}, {x}, 3, 8)", "LANE % 8 > 4 ? LANE : LANE + 3"),
                f"__ballot_sync({mask}, {self.condition(LANE)})",
                f"__{self.rng.choice(['any', 'all'])}_sync({mask}, {self.condition(LANE)})",
                f"__match_any_sync({mask}, {x} % 4)",
                f"__reduce_{self.rng.choice(['add', 'min', 'xor'])}_sync({mask}, {x})",
            ]
        )
        return f"{{\nu32 {lane} = {self.value(1)} % 32;\n{into} += {result};\n}}\n"

    def meet(self, place: Place) -> str:
        """One warp operation whose lanes arrive in two branches."""
        arms = [
            f"{{\n{self.assign(place)}{into} ^= __ballot_sync({place.mask}, "
            f"{self.condition(LANE)});\n}}\n"
            for into in self.rng.sample(_VALUES, 2)
        ]
        return f"if ({self.condition(LANE)}) {arms[0]}else {arms[1]}"

    def leave(self, _: Place) -> str:
        unit = self.rng.choice([WARP, LANE, LANE])
        return f"if ({self.varying(unit)} % 7 == 0) {{\nout[GID] = a ^ b ^ c ^ d;\nreturn;\n}}\n"

    def array(self, _: Place) -> str:
        store = f"own[{self.value(1)} % 8] += {self.value(1)};\n"
        return f"{store}{self.rng.choice(_VALUES)} ^= own[{self.value(1)} % 8];\n"

    def atomic(self, _: Place) -> str:
        slot = self.rng.randrange(3)  # each operation has its own words, so that order is no matter
        where = f"out + {1000 + 4 * slot} + {self.value(1)} % 4"
        return f"atomic{('Add', 'Xor', 'Max')[slot]}({where}, {self.value(1)});\n"

    def kernel(self, number: int) -> str:
        last = f"{(1 << self.threads % 32) - 1}u"
        lanes = "FULL" if self.whole_warps else f"WARP == {self.threads // 32} ? {last} : FULL"
        place, body = Place(BLOCK, "FULL" if self.whole_warps else "lanes"), ""
        while self.budget > 0:
            body += self.statement(place)
        return (
            f"//# random {number} block={self.threads}\n{''.join(self.functions)}KERNEL(u32, "
            "u32) {\n"
            "u32 a = in[GID], b = in[GID + 320], c = TID, d = 1, own[8] = {a, b}, lanes = "
            f"{lanes};\n"
            f"box[TID] = a;\n{body}out[GID] = a + 3 * b + 5 * c + 7 * d;\n}}\n"
        )


def source(seed: int, count: int) -> str:
    """A file in the format of `cuda_programs`."""
    return _PRELUDE + "".join(_Writer(seed, number).kernel(number) for number in range(count))
