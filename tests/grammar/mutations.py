"""Seeded damage to valid PTX: to its bytes, its words and its lines."""

import random
import re

from tests.grammar.reading import SEEDS

_WORD = re.compile(rb"[%$.]?\w+|\S")
_SEEDS = [text.encode() for text in SEEDS.values()]
_WORDS = sorted({word for seed in _SEEDS for word in _WORD.findall(seed)})
_AWKWARD = b"""0 -1 3 33 1025 65536 4294967296 9223372036854775808 18446744073709551615 1e999 _ /*
    0d7FF8000000000000 .b8 .b128 .f16 .f16x2 .f64 .pred .v4 .texref .weak .extern .func .noreturn
    vprintf malloc %clock64 %envreg1 {} () [] "a" \0 \xff""".split()


def _family(word):
    """Swapping like for like gives PTX that gets past the parser."""
    if re.fullmatch(rb"\.[bsuf][0-9].*", word):
        return "type"
    return "number" if word[:1].isdigit() else word[:1] if word[:1] in b"%." else word.isalnum()


_FAMILIES = {}
for _word in _WORDS + _AWKWARD:
    _FAMILIES.setdefault(_family(_word), []).append(_word)


def _damage_word(data, rng):
    match = rng.choice(list(_WORD.finditer(data)))
    like = rng.choice(_FAMILIES.get(_family(match[0]), _WORDS))
    other = rng.choice(_WORDS + _AWKWARD)
    new = rng.choice([like, like, like, other, b"", match[0] * 2, match[0] + b" " + other])
    return data[: match.start()] + new + data[match.end() :]


def _damage_line(data, rng):
    lines = data.split(b"\n")
    index, choice = rng.randrange(len(lines)), rng.randrange(4)
    line = lines.pop(index) if choice < 2 else lines[index]
    if choice:
        foreign = rng.choice(rng.choice(_SEEDS).split(b"\n"))
        lines.insert(rng.randrange(len(lines) + 1), foreign if choice == 3 else line)
    return b"\n".join(lines)


def _damage_bytes(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice([0, 1, 1, 5, len(data)])
    return data[:start] + rng.randbytes(rng.randrange(3)) + data[end:]


def damage(data, seed):
    rng = random.Random(seed)
    for _ in range(rng.choice([1, 1, 2, 3])):
        if _WORD.search(data):
            data = rng.choice([_damage_word] * 4 + [_damage_line, _damage_bytes])(data, rng)
    return data


def mutant(seed):
    return damage(_SEEDS[seed % len(_SEEDS)], seed)
