"""Mutual exclusion of many kinds, around a sum whose order does not matter."""

from __future__ import annotations

from tests.conformance.generator.waiting import polls
from tests.conformance.generator.waiting.kernel import Kernel, Place

_WORDS = 2


def _attempts(k: Kernel, at: str) -> dict[str, tuple[str, str]]:
    """A test that takes the lock if it is free, and the statement that frees it."""
    clear = k.pick(
        f"atomicExch({at}, 0);",
        f"VOLATILE({at}) = 0;",
        f"atomicAnd({at}, zero);",
        f'PTX("st.release.gpu.u32 [%0], 0;", : "l"({at}));',
    )
    acquire = f'RESULT("atom.acquire.gpu.cas.b32 %0, [%1], 0, 1;", {at})'
    return {
        "cas": (f"atomicCAS({at}, 0, {k.pick('1', 'T + 1')}) == 0", clear),
        "cas.acquire": (f"{acquire} == 0", clear),
        "cas of 64 bits": (f"!atomicCAS((u64*){at}, 0, 1ull << 40)", f"atomicExch((u64*){at}, 0);"),
        "exch": (f"atomicExch({at}, 1) == 0", clear),
        "float exch": (f"atomicExch((float*){at}, 1.f) < 0.5f", clear),
        "bit": (f"!(atomicOr({at}, 8) & 8)", f"atomicXor({at}, 8);"),
        "max": (f"atomicMax({at}, 5) < 5", clear),
        # These look like a queue's counter, or like a retry that needs nobody's help.
        "add": (f"atomicAdd({at}, 1) < zero + 1", clear),
        "inc": (f"atomicInc({at}, FULL) <= zero", clear),
        "test first": (f"{polls.load(k, at)} == 0 && atomicExch({at}, 1) == 0", clear),
        "version": (
            f"[&] {{ u32 n = VOLATILE({at}) & ~1; return atomicCAS({at}, n, n + 1) == n; }}()",
            f"atomicAdd({at}, 1);",
        ),
    }


def _ways(k: Kernel, place: Place, at: str, work: str) -> str:
    """Run `work` with the lock at `at` held."""
    work = k.fence() + work + k.fence()

    def spin() -> str:
        test, free = k.named(_attempts(k, at))
        return f"{polls.until(k, test)}{work}{free}\n"

    def inside() -> str:
        test, free = k.named(_attempts(k, at))
        return k.pick(
            f"for (bool done = false; !done;) if ({test}) {{\n{work}{free}\ndone = true;\n}}\n",
            f"for (;;) if ({test}) {{\n{work}{free}\nbreak;\n}}\n",
        )

    def called() -> str:
        known = k.names
        test, free = k.named(_attempts(k, at))
        (take, give), arguments = k.outline(known, polls.until(k, test), f"{free}\n")
        return k.call(take, arguments) + work + k.pick(k.call(give, arguments), f"{free}\n")

    def ticket() -> str:
        take = polls.wait(k, f"{at} + 1", k.pick("{} == mine", "{} >= mine"))
        give = k.pick(f"atomicAdd({at} + 1, 1);", f"VOLATILE({at} + 1) = mine + 1;")
        return f"u32 mine = atomicAdd({at}, 1);\n{take}{work}{give}\n"

    def queued() -> str:
        done, declared = k.memory(place, k.threads)
        take = f"if (ahead) {polls.wait(k, f'{done} + ahead - 1')}"
        give = polls.publish(k, f"{done} + T", "1")
        return f"{declared}u32 ahead = atomicExch({at}, T + 1);\n{take}{work}{give}"

    def retried() -> str:
        return (
            f"u32 old = 0;\nfor (;;) {{\nu32 seen = atomicCAS({at}, old, old + 1);\n"
            f"if (seen == old) break;\n{k.pick('if (~seen & 1) old = seen;', 'old = seen & ~1;')}\n"
            f"}}\n{work}atomicExch({at}, old + 2);\n"
        )

    def two() -> str:
        take = "".join(polls.until(k, f"!atomicCAS({at} + {n}, 0, 1)") for n in (0, 1))
        return f"{take}atomicExch({at}, 0);\n{work}atomicExch({at} + 1, 0);\n"

    ways = {"spin": spin, "freed in the loop": inside, "called": called}
    ways |= {"ticket": ticket, "queued": queued, "retried": retried, "hand over hand": two}
    return k.named(ways, spin=2)()


def _alone(k: Kernel, place: Place) -> str:
    """Each holder adds to the output what it finds, so every step of the count must be seen."""
    at, declared = k.memory(place, _WORDS + 1)
    work = f"atomicAdd({k.total()}, {at}[{_WORDS}]++ + {k.value()});\n"
    return declared + _ways(k, place, at, work)


def _then_read(k: Kernel, place: Place) -> str:
    """Each team adds up under the block's lock, meets, and reads its sum."""
    at, declared = k.memory(place, _WORDS)
    sums, more = k.memory(place, k.threads)
    if place.block and k.chance(0.3):
        first, start = "0", ""
        meet = k.pick("__syncthreads();", 'PTX("barrier.sync 0;", :);')
    else:
        team = polls.team(k, place, whole_block=0)
        first, start, meet = team.first, team.declared, f"__syncwarp({place.mask});"
    body = _ways(k, place, at, f"{sums}[{first}] += {k.value()};\n")
    return f"{start}{declared}{more}{body}{meet}\n{k.absorb(f'{sums}[{first}]')}"


def _held_by_a_team(k: Kernel, place: Place) -> str:
    """One lane takes the lock for its team, and another frees it."""
    k.tags.append("held by a team")
    team = polls.team(k, place, whole_block=0)
    at, declared = k.memory(place, _WORDS + 32)
    test, free = k.named(_attempts(k, at))
    meet = f"__syncwarp({place.mask});\n"
    return (
        f"{team.declared}{declared}if (T == {team.first}) {{\n{polls.until(k, test)}{k.fence()}}}\n"
        f"{meet}atomicAdd({k.total()}, {at}[{_WORDS} + {team.rank}]++ + a);\n{meet}"
        f"if (T == {team.last}) {{\n{k.fence()}{free}\n}}\n"
    )


def lock(k: Kernel, place: Place) -> str:
    k.tags.append("lock")
    kind = k.pick(_alone, _then_read, _then_read, _held_by_a_team) if place.mask else _alone
    return f"{{\n{kind(k, place)}}}\n"
