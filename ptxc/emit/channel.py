"""What a kernel tells the runtime stub through pinned memory (docs/formats.md).

The stub writes the channel's addresses into the code object as it loads it. Under plain HIP they
stay zero, and the kernel uses HIP's hostcalls alone.
"""

from __future__ import annotations

from ptxc.emit.code import Code
from ptxc.emit.values import CONSTANT, GLOBAL, I32, I64, Value, constant

ASSERTED, WANTED_HEAP = 0, 4  # the offsets of the flags

_BEGIN, _WORD, _END = range(3)  # the kinds of record
_PINNED, _COUNTER, _MASK = range(3)
_RING, _RECORD_SIZE = 16, 16
_PLACE = (
    "internal addrspace(4) externally_initialized global [3 x i64] zeroinitializer,"
    ' section ".ptxc.channel", align 8'
)


def _given(b: Code, index: int) -> Value:
    return b.load(I64, b.offset(b.variable("channel", CONSTANT, _PLACE), 8 * index))


def lacks_hostcalls(b: Code) -> Value:
    return b.icmp("ne", _given(b, _COUNTER), 0)


def _publish(b: Code, value: Value, address: Value) -> None:
    b.do(f"store atomic {value}, {address} release, align 4")


def raise_flag(b: Code, offset: int) -> None:
    """For helpers only, as it branches."""
    pinned = _given(b, _PINNED)
    with b.when(b.icmp("ne", pinned, 0)):
        _publish(b, constant(I32, 1), b.offset(b.cast(pinned, GLOBAL), offset))
        b.do("fence seq_cst")  # a trap would not wait for the store


def begin(b: Code, to_stderr: Value) -> Value:
    """A new message."""
    return _send(b, constant(I32, _BEGIN), constant(I64, 0), b.resize(to_stderr, I64))


def add_word(b: Code, message: Value, word: Value, is_end: Value) -> Value:
    return _send(b, b.select(is_end, constant(I32, _END), _WORD), message, word)


def _send(b: Code, kind: Value, message: Value, word: Value) -> Value:
    return b.helper("channel.record", I64, (kind, message, word), _record, inline=False)


def _record(b: Code, kind: Value, message: Value, word: Value) -> Value:
    """The counter is in the card's memory, as there may be no atomics on the host's."""
    counter = b.cast(_given(b, _COUNTER), GLOBAL)
    ticket = b.emit(I32, f'atomicrmw add {counter}, i32 1 syncscope("agent") monotonic')
    message = b.select(b.icmp("eq", kind, _BEGIN), ticket, b.resize(message, I32))
    slot = b.and_(b.resize(ticket, I64), _given(b, _MASK))
    record = b.offset(b.cast(_given(b, _PINNED), GLOBAL), b.add(b.mul(slot, _RECORD_SIZE), _RING))
    b.store(word, record)
    b.store(message, b.offset(record, 8))
    _publish(b, b.or_(b.shl(b.add(ticket, 1), 2), kind), b.offset(record, 12))
    return b.resize(message, I64)


def add_words(b: Code, message: Value, words: Value, size: Value) -> Value:
    """As many as hold `size` bytes. For helpers only."""
    done = b.cell(constant(I32, 0))
    with b.loop() as leave_if:
        at = b.load(I32, done)
        leave_if(b.icmp("uge", at, size))
        _send(b, constant(I32, _WORD), message, b.load(I64, b.offset(words, at)))
        b.store(b.add(at, 8), done)
    return message
