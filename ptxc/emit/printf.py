"""`vprintf` and `__assertfail`, on the messages that ockl sends to HIP's host side.

CUDA passes a format and a buffer of packed arguments. HIP wants each argument as a 64-bit word and
each string's bytes, so the device walks the format to tell which is which.
"""

from __future__ import annotations

from ptxc.emit.code import Code
from ptxc.emit.lanes import FALSE, TRUE
from ptxc.emit.values import CONSTANT, GENERIC, I1, I8, I32, I64, VOID, Value, constant, escaped

_ASSERTION = b"%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n"
_PIECE = 32
_WIDE_LENGTHS, _WIDE_CONVERSIONS, _CONVERSIONS = b"lLjzt", b"aAeEfFgGnps", b"cdiouxX"


def print_formatted(b: Code, format: Value, arguments: Value, to_stderr: Value = FALSE) -> Value:
    """Returns the number of arguments, or -1 if there is no format, as CUDA does."""
    return b.helper("printf", I32, (format, arguments, to_stderr), _print, inline=False)


def report_assertion(b: Code, message: Value, file: Value, line: Value, function: Value) -> None:
    """Print CUDA's message, and trap."""
    b.helper("assertion", VOID, (message, file, line, function), _report, inline=False)


def _report(b: Code, message: Value, file: Value, line: Value, function: Value) -> None:
    kinds = ("workgroup", "workitem")
    place = [b.call(f"llvm.amdgcn.{kind}.id.{axis}", I32) for kind in kinds for axis in "xyz"]
    words = [b.cast(file, I64), b.resize(line, I64), b.cast(function, I64)]
    words += [b.cast(b.pack(place[k : k + 2]), I64) for k in (0, 2, 4)]
    buffer = b.cell(b.pack([*words, b.cast(message, I64), constant(I64, 0)]))
    arguments = b.convert("addrspacecast", buffer, GENERIC)
    print_formatted(b, _string(b, "assertion.format", _ASSERTION), arguments, TRUE)
    b.trap()


def _string(b: Code, name: str, text: bytes) -> Value:
    definition = f'internal addrspace(4) constant [{len(text) + 1} x i8] c"{escaped(text)}\\00"'
    return b.convert("addrspacecast", b.variable(name, CONSTANT, definition), GENERIC)


def _is_one_of(b: Code, character: Value, letters: bytes) -> Value:
    """`letters` are all in the 64 codes from `@` up."""
    index = b.sub(b.resize(character, I64), 64)
    listed = b.lshr(sum(1 << (letter - 64) for letter in letters), b.and_(index, 63))
    return b.and_(b.icmp("ult", index, 64), b.resize(listed, I1))


def _next_character(b: Code, text: Value, cursor: Value) -> Value:
    at = b.load(I32, cursor)
    b.store(b.add(at, 1), cursor)
    return b.load(I8, b.offset(text, at))


def _append_string(b: Code, message: Value, text: Value) -> Value:
    length = b.cell(constant(I32, 0))
    with b.loop() as leave_if:
        leave_if(b.icmp("eq", _next_character(b, text, length), 0))
    size = b.resize(b.load(I32, length), I64)
    if b.symbols.overflow:
        return _append_copy(b, message, text, size)
    return b.call("__ockl_fprintf_append_string_n", I64, message, text, size, 0)


def _append_copy(b: Code, message: Value, text: Value, size: Value) -> Value:
    """ockl cannot read shared memory past the LDS. It joins pieces that are whole words."""
    piece = b.cell(constant(f"<{_PIECE // 8} x i64>", 0))
    grown, count = b.cell(message), b.cell(constant(I64, 0))
    with b.loop() as leave_if:
        at = b.load(I64, count)
        leave_if(b.icmp("eq", at, size))
        within, done = b.binary("urem", at, _PIECE), b.add(at, 1)
        b.store(b.load(I8, b.offset(text, at)), b.offset(piece, within))
        b.store(done, count)
        with b.when(b.or_(b.icmp("eq", within, _PIECE - 1), b.icmp("eq", done, size))):
            operands = b.load(I64, grown), b.convert("addrspacecast", piece, GENERIC)
            sent = b.call("__ockl_fprintf_append_string_n", I64, *operands, b.add(within, 1), 0)
            b.store(sent, grown)
    return b.load(I64, grown)


def _append_word(b: Code, message: Value, word: Value, is_last: Value) -> Value:
    """The last piece of a message is an empty one."""
    count, unused = b.resize(b.not_(is_last), I32), [constant(I64, 0)] * 6
    return b.call(
        "__ockl_fprintf_append_args", I64, message, count, word, *unused, b.resize(is_last, I32)
    )


def _print(b: Code, format: Value, arguments: Value, to_stderr: Value) -> Value:
    message, count = b.cell(constant(I64, 0)), b.cell(constant(I32, -1))

    def send_string(text: Value) -> None:
        operands = b.load(I64, message), text
        b.store(b.helper("printf.string", I64, operands, _append_string, inline=False), message)

    def send_word(word: Value, is_last: Value) -> None:
        operands = b.load(I64, message), word, is_last
        b.store(b.helper("printf.word", I64, operands, _append_word, inline=False), message)

    with b.when(b.icmp("ne", b.cast(format, I64), 0)):
        for stream, test in (("stdout", b.not_(to_stderr)), ("stderr", to_stderr)):
            with b.when(test):
                b.store(b.call(f"__ockl_fprintf_{stream}_begin", I64), message)
        send_string(format)
        b.store(constant(I32, 0), count)
        cursor, used = b.cell(constant(I32, 0)), b.cell(constant(I32, 0))
        in_specifier, is_long = b.cell(FALSE), b.cell(FALSE)
        with b.loop() as leave_if:
            character = _next_character(b, format, cursor)
            leave_if(b.icmp("eq", character, 0))
            inside, long = b.load(I1, in_specifier, 1), b.load(I1, is_long, 1)
            converts = _is_one_of(b, character, _CONVERSIONS + _WIDE_CONVERSIONS)
            percent, star = (b.icmp("eq", character, ord(mark)) for mark in "%*")
            b.store(b.and_(b.xor(inside, percent), b.not_(converts)), in_specifier, 1)
            b.store(
                b.and_(inside, b.or_(long, _is_one_of(b, character, _WIDE_LENGTHS))), is_long, 1
            )
            with b.when(b.and_(inside, b.or_(converts, star))):
                wide = b.or_(long, _is_one_of(b, character, _WIDE_CONVERSIONS))
                word = _take_argument(b, arguments, used, wide)
                b.store(b.add(b.load(I32, count), 1), count)
                is_string = b.icmp("eq", character, ord("s"))
                with b.when(is_string):
                    null = _string(b, "null", b"(null)")
                    send_string(b.select(b.icmp("eq", word, 0), null, b.cast(word, GENERIC)))
                with b.when(b.not_(is_string)):
                    send_word(word, FALSE)
        send_word(constant(I64, 0), TRUE)
    return b.load(I32, count)


def _take_argument(b: Code, arguments: Value, used: Value, wide: Value) -> Value:
    """Each argument is aligned to its own size, of 4 or 8 bytes."""
    extra = b.select(wide, 4, 0)
    start = b.and_(b.add(b.load(I32, used), extra), b.not_(extra))
    b.store(b.add(b.add(start, extra), 4), used)
    low, high = (b.load(I32, b.offset(arguments, at)) for at in (start, b.add(start, extra)))
    return b.cast(b.pack([low, b.select(wide, high, b.ashr(low, 31))]), I64)
