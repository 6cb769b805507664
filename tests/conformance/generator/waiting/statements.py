"""A kernel's body: a few waits, inside branches, loops and calls, and between harmless code."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tests.conformance.generator.waiting import keys, locks, meetings, polls, skews
from tests.conformance.generator.waiting.kernel import Kernel, Place

Writer = Callable[[Place], str]


def body(k: Kernel) -> str:
    """Most kernels have one hazard: a second could earn the schedule that the first was denied."""
    place = Place()
    count = k.weighted({1: 7, 2: 2, 3: 1})
    text = _harmless(k, place) if k.chance(0.4) else ""
    for _ in range(count):
        text += _nested(k, place, k.weighted({0: 5, 1: 4, 2: 2}))
    return text + k.pick(_harmless, _harmless, _ragged_end, *[lambda *_: ""] * 4)(k, place)


def _harmless(k: Kernel, place: Place) -> str:
    tags = len(k.tags)
    choices = [
        lambda: k.absorb(f"in[{k.value()} >> 24]"),
        lambda: f"if (a & 16) atomicAdd({k.total()}, {k.value()});\n",
        lambda: "#pragma unroll 1\nfor (u32 i = b >> 30; i; i--) a = a * 7 + in[i];\n",
    ]
    if place.mask:
        choices += [lambda: _in_step(meetings.in_warp(k, place))] * 3
    if place.block:
        choices += [
            lambda: _in_step(meetings.at_barrier(k, place, aligned=True)),
            lambda: k.absorb(f"__syncthreads_count({k.value()} & 32)"),
        ]
    if place.may_exit:
        choices.append(lambda: _exit(k, place))
    text = k.pick(*choices)()
    del k.tags[tags:]
    return text


def _in_step(meeting: meetings.Meeting) -> str:
    return f"{{\n{meeting.before}{meeting.site(meeting.mask)}}}\n"


def _exit(k: Kernel, place: Place) -> str:
    key, declared = keys.key(k, place, k.pick(keys.WARP, keys.LANE, keys.LANE))
    return f"{{\n{declared}if ({key} % 4 == 1) {{\n{k.leave(place)}}}\n}}\n"


def _ragged_end(k: Kernel, place: Place) -> str:
    """Lanes that a mask names take no part, and are waited for until they end."""
    k.tags.append("ragged end")
    key, declared = keys.key(k, place, keys.LANE)
    k.exited = True
    head = k.pick(f"if ({key} & 1)", f"#pragma unroll 1\nfor (u32 i = {key} % 4; i; i--)")
    meeting = meetings.in_warp(k, place)
    return f"{declared}{meeting.before}{head} {{\n{meeting.site(meeting.mask)}}}\n"


def _hazard(k: Kernel, place: Place) -> str:
    named = place.block and not k.exited and k.warps > 1
    kinds = {
        lambda: skews.skewed(k, place, meetings.any_meeting(k, place)): 10 if place.mask else 1,
        lambda: _in_step(meetings.any_meeting(k, place)): 4 * (place != Place()),
        lambda: polls.poll(k, place): 5,
        lambda: locks.lock(k, place): 4,
        lambda: _some_warps(k, place): named,
        lambda: _pipeline(k, place): named,
        lambda: _along_pairs(k, place): 0.3 * (place.mask == "FULL" and not k.exited),
        lambda: _peeled(k, place): 0.4 * bool(place.mask),
    }
    return k.weighted(kinds)()


def _some_warps(k: Kernel, place: Place) -> str:
    k.tags.append("counted")
    first = k.rng.randrange(k.warps - 1)
    warps = range(first, k.rng.randint(first + 1, k.warps))
    meeting = meetings.at_barrier(k, place, k.chance(0.5), warps)
    inner = replace(place, block=False, may_exit=False)
    text = skews.skewed(k, inner, meeting) if k.chance(0.6) else _in_step(meeting)
    return f"if (T / 32 - {first} < {len(warps)}) {text}"


def _pipeline(k: Kernel, place: Place) -> str:
    """Some warps fill a buffer and the others empty it, as in the manual's example of `arrive`."""
    k.tags.append("arrive")
    box, declared = k.memory(place, k.threads)
    full, word, split = k.barrier_numbers(2), k.pick("bar", "barrier"), k.rng.randrange(1, k.warps)

    def barrier(how: str, number: int) -> str:
        operand = k.pick(f'"n"({number})', f'"r"(zero + {number})')
        return f'PTX("{word}.{how} %0, {32 * k.warps};", : {operand});\n'

    fill = f"{box}[T] = a += i;\n{barrier('arrive', full)}{barrier('sync', full + 1)}"
    read = k.absorb(f"{box}[({k.value()} >> 9) % {32 * split}]")
    empty = f"{barrier('sync', full)}{read}{barrier('arrive', full + 1)}"
    loop, fills = "for (u32 i = 0; i < zero + 2; i++)", f"if (T < {32 * split})"
    if k.chance(0.5):
        return f"{{\n{declared}{loop} {fills} {{\n{fill}}} else {{\n{empty}}}\n}}\n"
    return f"{{\n{declared}{fills} {loop} {{\n{fill}}} else {loop} {{\n{empty}}}\n}}\n"


def _along_pairs(k: Kernel, _: Place) -> str:
    """Each lane meets the one below and then the one above, so a value runs up the warp."""
    k.tags.append("along pairs")
    width = k.pick(4, 8, 32)
    return (
        f"if (LANE % {width}) a += 3 * __shfl_sync(3u << LANE - 1, a, LANE - 1);\n"
        f"if ((LANE + 1) % {width} && T + 1 < NT) b ^= __shfl_sync(3u << LANE, a, LANE);\n"
    )


def _peeled(k: Kernel, place: Place) -> str:
    """The lanes that agree with the first leave the loop together, until none is left."""
    k.tags.append("peeled")
    key, declared = keys.key(k, place, keys.LANE)
    rest, same = k.name(), k.name()
    start = f"{declared}u32 {rest} = {k.living(place.mask, k.exited)};\n"
    inner = _in_step(meetings.in_warp(k, replace(place, mask=same, block=False)))
    return (
        f"{{\n{start}for (;;) {{\n"
        f"bool agrees = {key} % 4 == __shfl_sync({rest}, {key} % 4, __ffs({rest}) - 1);\n"
        f"u32 {same} = __ballot_sync({rest}, agrees);\n"
        f"if (agrees) {{\n{inner}break;\n}}\n{rest} &= ~{same};\n}}\n"
        f"{_in_step(meetings.in_warp(k, place))}}}\n"
    )


def _nested(k: Kernel, place: Place, depth: int) -> str:
    if not depth:
        return _hazard(k, place)

    def inside(inner: Place) -> str:
        before = _harmless(k, inner) if k.chance(0.2) else ""
        text = before + _nested(k, inner, depth - 1)
        return f"{{\n{text}{_harmless(k, inner) if k.chance(0.25) else ''}}}\n"

    around = [_branch, _branch, _loop, _loop, _call, *[_tiles] * (2 * bool(place.mask))]
    return f"{{\n{k.pick(*around)(k, place, inside)}}}\n"


def _level(k: Kernel) -> int:
    return k.pick(keys.BLOCK, keys.WARP if k.warps > 1 else keys.BLOCK, keys.LANE, keys.LANE)


def _branch(k: Kernel, place: Place, inside: Writer) -> str:
    level = _level(k)
    key, text = keys.key(k, place, level)
    # A branch of the whole block is always taken, though no compiler can tell.
    test = f"({key} | zero + 1) & 1" if level == keys.BLOCK else f"{key} & 1"
    taken = other = replace(place, block=place.block and level == keys.BLOCK)
    if level == keys.LANE:
        taken = other = replace(taken, mask="")
        if place.mask and k.chance(0.8):
            yes, no = k.name(), k.name()
            text += f"u32 {yes} = __ballot_sync({place.mask}, {test}), "
            text += f"{no} = {place.mask} & ~{yes};\n"
            taken, other = replace(taken, mask=yes), replace(other, mask=no)
    text += f"if ({test}) {inside(taken)}"
    return text + (f"else {{\n{_harmless(k, other)}}}\n" if k.chance(0.4) else "")


def _loop(k: Kernel, place: Place, inside: Writer) -> str:
    level = _level(k)
    key, text = keys.key(k, place, level)
    i, mask = k.name(), k.name()
    start, test = f"u32 {i} = 0", f"{i} < 1 + {key} % 2"
    if level == keys.BLOCK:
        test = f"{i} < zero + 2"
    inner = replace(
        place,
        block=place.block and level == keys.BLOCK,
        round=f"({place.round} * 2 + {i})",
        rounds=2 * place.rounds,
        may_exit=place.may_exit and k.chance(0.25),
    )
    k.exited |= inner.may_exit  # in an earlier round
    if level == keys.LANE:
        inner = replace(inner, mask=mask if place.mask and k.chance(0.8) else "")
        if inner.mask:
            start += f", {mask} = {place.mask}"
            test = f"{mask} = __ballot_sync({mask}, {test}), {test}"
    return f"{text}#pragma unroll 1\nfor ({start}; {test}; {i}++) {inside(inner)}"


def _call(k: Kernel, place: Place, inside: Writer) -> str:
    known = k.names
    (name,), arguments = k.outline(known, inside(replace(place, in_function=True)))
    if k.chance(0.2):
        return f"auto volatile callee = {name};\n{k.call('callee', arguments)}"
    return k.call(name, arguments)


def _tiles(k: Kernel, place: Place, inside: Writer) -> str:
    """Teams within a warp, side by side."""
    mask, inner = k.name(), replace(place, block=False)
    if place.mask == "FULL" and k.chance(0.3):
        lanes = k.pick(0xFFFF, 0xFFFFFF, 0xFFFF0000, 0x55555555, 0x7FFFFFFF, k.rng.getrandbits(32))
        return f"if ({lanes:#x}u >> LANE & 1) {inside(replace(inner, mask=f'{lanes:#x}u'))}"
    tile = k.pick(
        "0xffffu << (LANE & 16)",
        "0xffu << (LANE & 24)",
        "15u << (LANE & 28)",
        "0x55555555u << (LANE & 1)",
        "LANE < 11 ? 0x7ffu : ~0x7ffu",
        f"__match_any_sync({place.mask}, {k.pick('a >> 31', 'threadIdx.y', 'T / 12')})",
    )
    return f"u32 {mask} = {place.mask} & ({tile});\n{inside(replace(inner, mask=mask))}"
