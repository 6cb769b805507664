"""Threads that wait for a word of memory that another thread writes."""

from __future__ import annotations

from dataclasses import dataclass

from tests.conformance.generator.waiting.kernel import Kernel, Place


@dataclass(frozen=True)
class Team:
    """Threads that all run a statement. Members are given by their numbers in the block."""

    declared: str
    first: str
    last: str
    previous: str
    next: str
    rank: str
    size: str


def team(k: Kernel, place: Place, whole_block: float = 0.6) -> Team:
    if place.block and not k.exited and k.chance(whole_block):
        return Team("", "0", "(NT - 1)", "(T - 1)", "(T + 1)", "T", "NT")
    m = k.name()
    below = f"({m} & (1u << LANE) - 1)"
    return Team(
        f"u32 {m} = {k.living(place.mask, k.exited)};\n",
        f"(BASE + __ffs({m}) - 1)",
        f"(BASE + 31 - __clz({m}))",
        f"(BASE + 31 - __clz({below}))",
        f"(T + __ffs({m} >> LANE >> 1))",
        f"__popc({below})",
        f"__popc({m})",
    )


def load(k: Kernel, at: str) -> str:
    def ordered(how: str) -> str:
        return f'RESULT("ld.{how}.u32 %0, [%1];", {at})'

    if k.chance(0.08):
        return f"{k.helper('u32* p', 'return VOLATILE(p);')}({at})"
    return k.pick(
        *[f"VOLATILE({at})"] * 5,
        ordered("acquire.gpu"),
        ordered("relaxed.cta"),
        f"atomicAdd({at}, {k.pick(0, 'zero', 'zero')})",
        f"atomic{k.pick('Or', 'Xor', 'Max')}({at}, {k.pick(0, 'zero')})",
        f"atomicCAS({at}, zero, zero)",
    )


def publish(k: Kernel, at: str, value: str) -> str:
    """Write to a word that holds zero."""
    if k.chance(0.1):
        return f"{k.helper('u32* p, u32 x', 'VOLATILE(p) = x; return 0;')}({at}, {value});\n"
    return k.pick(
        *[f"VOLATILE({at}) = {value};\n"] * 3,
        f"atomic{k.pick('Exch', 'Add', 'Or', 'Max')}({at}, {value});\n",
        f"atomicCAS({at}, 0, {value});\n",
        f'PTX("{k.pick("st.release.gpu", "red.release.gpu.add")}.u32 [%0], %1;", '
        f': "l"({at}), "r"(u32({value})));\n',
    )


def until(k: Kernel, test: str) -> str:
    """A loop that evaluates `test` until it first holds, and never after."""
    label = k.name("label")
    loops = [
        f"while (!({test})) {{}}",
        f"while (!({test})) {{}}",
        f"while (!({test})) __nanosleep(20);",
        f"for (u32 ns = 8; !({test}); ns = min(2 * ns, 64u)) __nanosleep(ns);",
        f"for (;;) {{ if ({test}) break; if ({test}) break; __threadfence_block(); }}",
        f"{label}: if (!({test})) goto {label};",
        # Each loop alone has a bound, or does not poll.
        f"for (bool done = false; !done;)\n#pragma unroll 1\n"
        f"for (u32 j = 0; j < 3 && !done; j++) done = {test};",
        f"#pragma unroll 1\nfor (u64 j = 0; j < 1ull << 60; j++) if ({test}) break;",
        # The exit depends on the poll only through a branch, memory, or the round before.
        f"for (u32 left = 1; left;) if ({test}) {{ left = zero; __threadfence_block(); }}",
        f"u32 seen[2] = {{}}; do seen[zero] = {test}; while (!seen[zero >> 1]);",
        f"for (u32 now = 0, then = 0; !then;) {{ then = now; if (!now) now = {test}; }}",
        f"for (u32 state = zero; state != 2;) switch (state) {{\n"
        f"case 0: state = {test} ? 2 : 1; break;\ndefault: __nanosleep(9); state = zero; }}",
    ]
    return f"{{\n{k.pick(*loops)}\n}}\n"


def wait(k: Kernel, at: str, test: str = "{} != 0") -> str:
    return until(k, test.format(load(k, at)))


def _flag(k: Kernel, place: Place) -> str:
    """One member gives a value to the rest."""
    members = team(k, place)
    words, declared = k.memory(place, 2 * k.threads)
    flag, data = (f"{words} + 2 * {members.first} + {n}" for n in (0, 1))
    rank = f"in[{k.rng.randrange(99)}] % {members.size}"
    giver = k.pick(f"T == {members.first}", f"T == {members.last}", f"{members.rank} == {rank}")
    give = f"{{\n*({data}) = {k.value()};\n{k.fence()}{publish(k, flag, '1')}}}\n"
    take = f"{{\n{wait(k, flag)}{k.fence()}{k.absorb(f'*({data})')}}}\n"
    after = k.fence() + k.absorb(f"*({data})")
    forms = {
        "else": lambda: f"if (gives) {give}else {take}",
        "else first": lambda: f"if (!gives) {take}else {give}",
        "two tests": lambda: f"if (gives) {give}if (!gives) {take}",
        "waiters first": lambda: f"if (!gives) {take}if (gives + zero) {give}",
        "all wait": lambda: f"if (gives) {give}{take}",
        "giver skips": lambda: (
            f"u32 seen = 0;\nif (gives) {{ {give}seen = 1; }}\natomicAdd({k.total()}, 1);\n"
            f"while (!seen) seen = {load(k, flag)};\n{after}"
        ),
        "given in the loop": lambda: (
            f"u32 i = zero;\ndo {{ if (gives && i == 2) {give}i = min(i + 1, 3u); }}\n"
            f"while (!{load(k, flag)});\n{after}"
        ),
        "given after a loop": lambda: (
            f"#pragma unroll 1\nfor (u32 i = zero; i < 2; i++) {{\n"
            f"if (gives && i) {give}if (!gives && !i) {take}}}\n"
        ),
        "given on leaving": lambda: (
            f"for (;;) {{\nif (gives) {{ {give}break; }}\nif ({load(k, flag)}) break;\n}}\n{after}"
        ),
        "by vote": lambda: (
            f"if (gives) {give}while (__any_sync({place.mask}, !{load(k, flag)})) {{}}\n{after}"
        ),
    }
    if place.may_exit:
        forms["giver exits"] = lambda: f"if (gives) {{\n{give}{k.leave(place)}}}\n{take}"
        forms["giver exits, by vote"] = lambda: (
            f"if (gives) {{\n{give}{k.leave(place)}}}\n"
            f"while (!__all_sync({place.mask}, {load(k, flag)})) {{}}\n{after}"
        )
    return f"{members.declared}{declared}bool gives = {giver};\n{k.named(forms)()}"


def _chain(k: Kernel, place: Place) -> str:
    members = team(k, place, 0.4)
    words, declared = k.memory(place, k.threads)
    start, source = k.pick((members.first, members.previous), (members.last, members.next))
    at = f"{words} + {source}"
    take = f"if (T != {start}) {{\n{wait(k, at)}a += VOLATILE({at});\n}}\n"
    return f"{members.declared}{declared}{take}{publish(k, f'{words} + T', 'a * 3 | 1')}"


def _turns(k: Kernel, place: Place) -> str:
    members = team(k, place, 0.4)
    words, declared = k.memory(place, 2 * k.threads)
    turn, data = (f"{words} + 2 * {members.first} + {n}" for n in (0, 1))
    mine = k.pick(members.rank, f"{members.size} - 1 - {members.rank}")
    take, give = k.pick(
        (wait(k, turn, "{} == mine"), f"VOLATILE({turn}) = mine + 1;"),
        (wait(k, turn, "{} >= mine"), f"atomicAdd({turn}, 1);"),
        (until(k, f"atomicCAS({turn}, mine, FULL) == mine"), f"atomicExch({turn}, mine + 1);"),
    )
    work = f"{k.fence()}a = *({data}) = *({data}) * 3 + a;\n{k.fence()}"
    return f"{members.declared}{declared}u32 mine = {mine};\n{take}{work}{give}\n"


def _ping_pong(k: Kernel, place: Place) -> str:
    """Pairs of neighbours take turns."""
    members = team(k, place)
    words, declared = k.memory(place, 2 * k.threads)
    return (
        f"{members.declared}{declared}u32 side = {members.rank} & 1;\n"
        f"u32* at = {words} + 2 * (side ? {members.previous} : T);\n"
        f"if (side || T != {members.last})\n#pragma unroll 1\n"
        f"for (u32 i = side; i < zero + 4; i += 2) {{\n{wait(k, 'at', '{} == i')}{k.fence()}"
        f"b = at[1] = at[1] * 5 + b;\n{k.fence()}VOLATILE(at) = i + 1;\n}}\n"
    )


def _relay(k: Kernel, place: Place) -> str:
    """Each warp waits for its neighbour through one lane, which tells the others."""
    words, declared = k.memory(place, 2 * k.warps)
    start, step = k.pick((0, -1), (k.warps - 1, 1))
    at, note = f"{words} + w + {step}", f"{words}[{k.warps} + w]"
    ways = {
        "by shuffle": f"do {{ if (LANE == 0) got = {load(k, at)};\n"
        "got = __shfl_sync(FULL, got, 0); } while (!got);\n",
        "by a note": f"do {{ if (LANE == 0) {note} = {load(k, at)};\n"
        f"__syncwarp(); got = {note}; __syncwarp(); }} while (!got);\n",
        "then syncwarp": f"if (LANE == 0) {{\n{wait(k, at)}{k.fence()}}}\n"
        f"__syncwarp();\ngot = VOLATILE({at});\n",
        "all lanes": f"{wait(k, at)}got = VOLATILE({at});\n",
    }
    give = f"if (LANE == 0) {publish(k, f'{words} + w', 'a | 1')}"
    take = f"if (w != {start}) {{\nu32 got = 0;\n{k.named(ways)}a += got;\n}}\n"
    return f"{declared}int w = T / 32;\n{take}{give}"


def _barrier_by_a_note(k: Kernel, place: Place) -> str:
    """The block goes round a loop of barriers until one thread has seen another's write."""
    words, declared = k.memory(place, 2)
    return (
        f"{declared}for (u32 i = 0;; i = min(i + 1, 3u)) {{\n"
        f"if (T == NT - 1 && i == 2) {publish(k, words, 'b | 1')}"
        f"if (T == 0) {words}[1] = {load(k, words)};\n__syncthreads();\n"
        f"u32 got = {words}[1];\n__syncthreads();\nif (got) {{ a += got; break; }}\n}}\n"
    )


def _claim(k: Kernel, place: Place) -> str:
    """Whoever comes first fills a slot, and always with the same."""
    words, declared = k.memory(place, 8)
    at = f"{words} + 4 + slot"
    won = k.pick("atomicCAS({}, 0, 1)", "atomicExch({}, 1)", "atomicAdd({}, 1)", "atomicOr({}, 4)")
    give, take = publish(k, at, "in[slot] | 1"), wait(k, at)
    body = k.pick(
        f"if (won) {give}else {take}",
        f"if (won) {give}if (!won) {take}",
        f"if (won) {give}{take}",
        f"if (!won) {take}if (won + zero) {give}",
    )
    return (
        f"{declared}u32 slot = {k.pick('a >> 30', 'zero', 'T / 32 % 4', 'threadIdx.y % 4')};\n"
        f"bool won = {won.format(f'{words} + slot')} == 0;\n{body}{k.absorb(f'VOLATILE({at})')}"
    )


def _queue(k: Kernel, place: Place) -> str:
    """Each thread takes a ticket to put an item, and one to get any item."""
    words, declared = k.memory(place, k.threads + 2)
    at = f"{words} + 2 + from"
    put = publish(k, f"{words} + 2 + to", "a | 1")
    get = f"{wait(k, at)}atomicAdd({k.total()}, VOLATILE({at}));\n"
    tickets = f"u32 to = atomicAdd({words}, 1);\n{k.fence()}u32 from = atomicAdd({words} + 1, 1);\n"
    return f"{declared}{tickets}if (b & 64) {{ a += 2; {put}}} else {{ {put}b++; }}\n{get}"


def poll(k: Kernel, place: Place) -> str:
    kinds = {"claim": _claim, "queue": _queue}
    if place.mask:
        kinds |= {"flag": _flag, "chain": _chain, "turns": _turns, "ping-pong": _ping_pong}
    if place.block and not k.exited:
        kinds["barrier by a note"] = _barrier_by_a_note
        if k.warps > 1:
            kinds["relay"] = _relay
    return f"{{\n{k.named(kinds, flag=4, relay=2)(k, place)}}}\n"
