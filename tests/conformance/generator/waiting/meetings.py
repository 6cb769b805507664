"""Operations in which a team's threads wait for each other, wherever each of them stands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from tests.conformance.generator.waiting import polls
from tests.conformance.generator.waiting.kernel import Kernel, Place
from tests.conformance.generator.waiting.keys import LANE, WARP


@dataclass(frozen=True)
class Meeting:
    """The nth site that one member runs meets the nth of every other."""

    site: Callable[[str], str]  # writes another site, given its mask
    mask: str = ""  # empty where the operation takes none
    before: str = ""
    level: int = LANE  # the units that may stand at different sites


def in_warp(k: Kernel, place: Place) -> Meeting:
    exited = k.exited

    def result(text: str) -> Meeting:
        def site(mask: str) -> str:
            return k.absorb(text.format(m=mask, x=k.value()))

        return Meeting(site, place.mask)

    def shuffle(call: str, source: str) -> Meeting:
        def site(mask: str) -> str:
            step, living = k.pick(1, 2, 3, 4, 8, 16, 21), k.living(mask, exited)
            got = f"u32 got = {call.format(m=mask, x=k.value(), n=step)};\n"
            if living != "FULL":  # what comes from a lane that takes no part is undefined
                got += f"u32 living = {living};\n"
                got += f"if (!(living >> ({source.format(n=step)}) & 1)) got = 1;\n"
            return f"{{\nu32 from = {k.value()} >> 27;\n{got}{k.absorb('got')}}}\n"

        return Meeting(site, place.mask)

    def through_memory() -> Meeting:
        box, before = k.memory(place, k.threads)

        def site(mask: str) -> str:
            start = f"u32 living = {k.living(mask, exited)}, from = {k.value()} >> 27;\n"
            partner = "living >> from & 1 ? BASE + from : T"
            return f"{{\n{start}{_exchange(k, box, f'__syncwarp({mask});', partner)}}}\n"

        return Meeting(site, place.mask, before)

    kinds = {
        "shfl.idx": lambda: shuffle("__shfl_sync({m}, {x}, from)", "from"),
        "shfl.bfly": lambda: shuffle("__shfl_xor_sync({m}, {x}, {n})", "LANE ^ {n}"),
        "shfl.up": lambda: shuffle(
            "__shfl_up_sync({m}, {x}, {n})", "LANE - (LANE < {n} ? 0 : {n})"
        ),
        "shfl.down": lambda: shuffle(
            "__shfl_down_sync({m}, {x}, 3, 8)", "LANE + (LANE % 8 > 4 ? 0 : 3)"
        ),
        "ballot": lambda: result("__ballot_sync({m}, {x} >> 12 & 1)"),
        "vote": lambda: result(
            k.pick(
                "__any_sync({m}, {x} % 23 == 0)",
                "__all_sync({m}, {x} % 23 != 0)",
                "__uni_sync({m}, {x} % 23 != 0)",
            )
        ),
        "match": lambda: result(
            k.pick(
                "__match_any_sync({m}, {x} >> 30)", "__match_any_sync({m}, u64({x} >> 30) << 40)"
            )
        ),
        "redux": lambda: result(f"__reduce_{k.pick('add', 'min', 'xor')}_sync({{m}}, {{x}})"),
        "syncwarp": through_memory,
    }
    return k.named(kinds, syncwarp=2)()


def _exchange(k: Kernel, box: str, wait: str, partner: str) -> str:
    return f"{box}[T] = {k.value()};\n{wait}\n{k.absorb(f'{box}[{partner}]')}{wait}\n"


def at_barrier(k: Kernel, place: Place, aligned: bool, warps: range | None = None) -> Meeting:
    """Of the whole block, or of these warps by a barrier with a count."""
    word, level = ("bar", WARP) if aligned else ("barrier", LANE)
    number = k.barrier_numbers(1) if warps or k.chance(0.15) else 0
    operands = f"{number}, {32 * len(warps)}" if warps else f"{number}"
    first, end = (32 * warps.start, min(32 * warps.stop, k.threads)) if warps else (0, k.threads)
    if k.chance(0.3):
        k.tags.append(f"{word}.red")
        text = f"{{ .reg .pred p; setp.lt.s32 p, %1, 0; {word}.red.popc.u32 %0, {operands}, p; }}"
        return Meeting(
            lambda _: f'{{ u32 n; PTX("{text}", "=r"(n) : "r"({k.value()}));\n{k.absorb("n")}}}\n',
            level=level,
        )
    k.tags.append(f"{word}.sync")
    # The slot of a thread that has exited holds what it wrote before its last barrier.
    box, before = k.memory(place, k.threads)
    wait = f'PTX("{word}.sync {operands};", :);'
    return Meeting(
        lambda _: _exchange(k, box, wait, f"{first} + ({k.value()} >> 9) % {end - first}"),
        before=before,
        level=level,
    )


def at_counter(k: Kernel, place: Place) -> Meeting:
    """A barrier made of a counter."""
    k.tags.append("counter")
    team = polls.team(k, place)
    counters, declared = k.memory(place, k.threads)
    box, before = k.memory(place, k.threads)
    counter = f"{counters} + {team.first}"
    arrive = f"u32 goal = (atomicAdd({counter}, 1) / {team.size} + 1) * {team.size};\n"

    def site(_: str) -> str:
        def meet() -> str:
            return f"{{\n{k.fence()}{arrive}{polls.wait(k, counter, '{} >= goal')}{k.fence()}}}\n"

        read = k.absorb(f"{box}[{k.pick(team.first, team.last)}]")
        return f"{box}[T] = {k.value()};\n{meet()}{read}{meet()}"

    return Meeting(site, before=team.declared + declared + before)


def at_mbarrier(k: Kernel, place: Place) -> Meeting:
    k.tags.append("mbarrier")
    at = f'"r"(u32(__cvta_generic_to_shared({k.shared(2)})))'
    k.preparations.append(f'PTX("mbarrier.init.shared.b64 [%0], {k.threads};", : {at});\n')
    box, before = k.memory(place, k.threads)
    test = "{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
    wait = (
        f"{{ u64 state; u32 done;\n"
        f'PTX("mbarrier.arrive.shared.b64 %0, [%1];", "=l"(state) : {at});\n'
        f'do PTX("{test}", "=r"(done) : {at}, "l"(state)); while (!done); }}'
    )
    return Meeting(lambda _: _exchange(k, box, wait, f"({k.value()} >> 9) % NT"), before=before)


def among_active(k: Kernel) -> Meeting:
    """Which lanes are active is open, so only a sum over all of them counts."""
    k.tags.append("activemask")
    mask, total = k.name(), k.total()

    def site(m: str) -> str:
        add = f"if (LANE == __ffs({m}) - 1) atomicAdd({total}, sum);"
        return f"{{ u32 sum = __reduce_add_sync({m}, {k.value()});\n{add} }}\n"

    return Meeting(site, mask, f"u32 {mask} = __activemask();\n")


def any_meeting(k: Kernel, place: Place) -> Meeting:
    if not place.mask:
        return among_active(k)
    kinds = {
        lambda: in_warp(k, place): 12,
        lambda: among_active(k): 0.5,
        lambda: at_counter(k, place): 1,
        lambda: at_barrier(k, place, aligned=False): 4 * place.block,
        lambda: at_barrier(k, place, aligned=True): 2 * (place.block and k.warps > 1),
        lambda: at_mbarrier(k, place): place.block and not k.exited,
    }
    return k.weighted(kinds)()
