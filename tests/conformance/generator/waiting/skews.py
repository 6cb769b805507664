"""Control flow that takes every thread through as many sites of a meeting, but different ones."""

from __future__ import annotations

from dataclasses import replace

from tests.conformance.generator.waiting import keys
from tests.conformance.generator.waiting.kernel import Kernel, Place
from tests.conformance.generator.waiting.meetings import Meeting

_ROLLED = "\n#pragma unroll 1\n"


def skewed(k: Kernel, place: Place, meeting: Meeting) -> str:
    forms = dict(_FORMS)
    if meeting.level == keys.LANE:
        forms["strided"] = _strided
    if meeting.mask:
        forms |= {"masks in turn": _masks_in_turn, "masks in a loop": _masks_in_a_loop}
    if place.may_exit:
        forms["then exit"] = _then_exit
    form = k.named(forms, strided=2)
    if meeting.level == keys.LANE and form in _FAIR and k.chance(0.08):
        # The order of tickets is open, so every site does the same.
        k.tags.append("by ticket")
        text, key = meeting.site(meeting.mask), k.name()
        meeting = replace(meeting, site=lambda _: text.replace("label", f"{k.name('copy')}_"))
        declared = f"u32 {key} = atomicAdd({k.total()}, 1);\n"
    else:
        level = k.pick(meeting.level, keys.WARP if not meeting.mask else keys.LANE, meeting.level)
        key, declared = keys.key(k, place, level)
    return f"{{\n{declared}{meeting.before}{form(_Sites(k, place, meeting), key)}}}\n"


class _Sites:
    """Formats as a new site each time."""

    def __init__(self, k: Kernel, place: Place, meeting: Meeting) -> None:
        self.k, self.place, self.meeting = k, place, meeting
        self.disguises = k.chance(0.3)

    def __format__(self, _: str) -> str:
        mask = self.meeting.mask
        if mask and self.disguises:
            mask = self.k.pick(
                mask, f"({mask} ^ zero)", f"({mask} | zero * T)", f"({mask} >> zero)"
            )
        return f"{{\n{self.meeting.site(mask)}}}\n"

    @property
    def loop(self) -> str:
        return self.k.pick(_ROLLED, _ROLLED, "") + "for"


def _either_side(site: _Sites, key: str) -> str:
    return f"if ({key} & 1) {site}else {site}"


def _one_after_the_other(site: _Sites, key: str) -> str:
    return f"if ({key} & 1) {site}if (({key} ^ zero) % 2 == 0) {site}"


def _a_step_ahead(site: _Sites, key: str) -> str:
    return f"if ({key} & 1) {site}{site}if (~{key} & 1) {site}"


def _switch(site: _Sites, key: str) -> str:
    return f"switch ({key} % 4) {{\ncase 0: {site}break;\ncase 1: {site}break;\ndefault: {site}}}\n"


def _nested(site: _Sites, key: str) -> str:
    return (
        f"if ({key} & 1) {{\nif (in[7] & 4) {site}else {site}}}\n"
        f"else {site.loop} (u32 i = 0; i <= zero; i++) {site}"
    )


def _two_loops(site: _Sites, key: str) -> str:
    loop = site.loop
    return f"u32 i = 0;\n{loop} (; i < {key} % 4; i++) {site}{loop} (; i < 3; i++) {site}"


def _every_other_round(site: _Sites, key: str) -> str:
    head = f"{site.loop} (u32 i = 0; i < zero + 4; i++)"
    if site.k.chance(0.5):
        return f"{head} if (i + {key} & 1) {site}"
    return f"{head} {{\nif (i + {key} & 1) continue;\n{site}}}\n"


def _on_the_way_out(site: _Sites, key: str) -> str:
    leave = f"if (i == {key} % 4) {{\n{site}break;\n}}\n"
    return f"{_ROLLED}for (u32 i = zero;; i++) {{\n{leave}atomicAdd({site.k.total()}, i);\n}}\n"


def _in_its_own_round(site: _Sites, key: str) -> str:
    return f"{site.loop} (u32 i = 0; i < zero + 3; i++) if (i == {key} % 3) {site}"


def _after_a_ragged_loop(site: _Sites, key: str) -> str:
    """Valid as it stands, but an optimiser may make one loop of the two."""
    inner = f"{_ROLLED}do w = w * 5 + 3; while (w >> 2 & 3);\n"
    return f"u32 w = {key}, n = zero + 3;\n{_ROLLED}do {{\n{inner}a += w;\n{site}}} while (--n);\n"


def _inner_loops_differ(site: _Sites, key: str) -> str:
    inner = f"{site.loop} (u32 j = 0; j < 1 + (i + {key} & 1); j++) {site}"
    return f"{site.loop} (u32 i = 0; i < zero + 2; i++) {{\n{inner}}}\n"


def _two_entries(site: _Sites, key: str) -> str:
    top, middle, end = (site.k.name("label") for _ in range(3))
    return (
        f"u32 n = zero + 3;\nif ({key} & 1) goto {middle};\n{top}: {site}if (!--n) goto {end};\n"
        f"{middle}: {site}if (--n) goto {top};\n{end}:;\n"
    )


def _strided(site: _Sites, _: str) -> str:
    k, width = site.k, site.k.shape[0]
    start = k.pick("threadIdx.x", "threadIdx.x", "LANE", "threadIdx.x + zero + 8", "T")
    step = k.pick(32, 32, 16, 48, *[width] * (3 * (width >= 16)))
    limit = k.pick(32, 64, 64, 40)
    test = k.pick(f"< (zero + {limit} & {-(limit & -limit)})", f"< {limit}")
    test = k.pick(test, test, f"<= zero + {limit}")
    stride = "blockDim.x" if step == width else step
    return (
        f"u32 n = 0;\n{site.loop} (u32 i = {start}; i {test}; i += {stride}, n++) {site}"
        f"{_ROLLED}for (; n <= {limit // step}; n++) {site}"
    )


def _one_function(site: _Sites, key: str) -> str:
    k, known = site.k, site.k.names
    (name,), arguments = k.outline(known, f"{site}")
    call = k.call(name, arguments)
    return f"if ({key} & 1) {{\na += 3;\n{call}b ^= a;\n}} else {k.pick(call, f'{site}')}"


def _by_address(site: _Sites, key: str) -> str:
    k, known = site.k, site.k.names
    (one, other), arguments = k.outline(known, f"{site}", f"{site}")
    return f"auto volatile callee = {key} & 1 ? {one} : {other};\n{k.call('callee', arguments)}"


def _at_different_depths(site: _Sites, key: str) -> str:
    k, known = site.k, site.k.names
    (name,), arguments = k.outline(known, f"if (depth) {{\nAGAIN a ^= a >> 7;\n}} else {site}")
    return k.call(name, arguments, f"{key} % 3")


def _then_exit(site: _Sites, key: str) -> str:
    return f"if ({key} & 1) {{\n{site}{site.k.leave(site.place)}}}\n{site}"


def _masks_in_turn(site: _Sites, key: str) -> str:
    """No branch at all: a lane that names only itself passes a site alone."""
    write, mask, m = site.meeting.site, site.meeting.mask, site.k.name()
    choose = f"{m} = {key} & 1 ? {{}} : {{}};\n"
    return (
        f"u32 {choose.format(mask, '1u << LANE')}{write(m)}"
        f"{choose.format('1u << LANE', mask)}{write(m)}"
    )


def _masks_in_a_loop(site: _Sites, key: str) -> str:
    m = site.k.name()
    choose = f"u32 {m} = i == {key} % 3 ? {site.meeting.mask} : 1u << LANE;\n"
    return f"{site.loop} (u32 i = 0; i < 3; i++) {{\n{choose}{site.meeting.site(m)}}}\n"


# With equal sites, these give the same result whatever the key.
_FAIR = (_one_after_the_other, _a_step_ahead, _two_loops, _every_other_round, _in_its_own_round)
_FORMS = {
    form.__name__.strip("_").replace("_", " "): form
    for form in (
        *_FAIR,
        _either_side,
        _switch,
        _nested,
        _on_the_way_out,
        _after_a_ragged_loop,
        _inner_loops_differ,
        _two_entries,
        _one_function,
        _by_address,
        _at_different_depths,
    )
}
