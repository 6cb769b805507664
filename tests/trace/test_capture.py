"""Following pointers, against a model of the tracer's side of the channel."""

import struct

import pytest

from ptxc.trace.capture import NotCaptured, capture
from ptxc.trace.dump import Launch
from ptxc.trace.kernels import Facts
from ptxc.trace.pointers import Ranges
from ptxc.trace.protocol import Closed, Kind, Message

A, B, C = 0x7F0000001000, 0x7F0000002000, 0x7F0000003000


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


class Program:
    def __init__(self, allocations, variables=None, dies=False):
        self.allocations, self.variables, self.dies = allocations, variables or {}, dies

    def ask(self, kind, a=0, b=0, payload=b""):
        found = (each for each in self.allocations.items() if 0 <= a - each[0] < len(each[1]))
        start, data = next(found, (0, b""))
        if kind == Kind.RUN and self.dies:
            raise Closed
        reply = {
            Kind.MAPS: (0, 0, b"7f0000000000-7f0000010000 ---p 00000000 00:00 0\n"),
            Kind.RANGE: (start, len(data), b""),
            Kind.READ: (0, 0, data[a - start :][:b]),
            Kind.VARIABLE: (*self.variables.get(payload.decode(), (0, 0)), b""),
            Kind.RUN: (0, 0, b""),
        }
        return Message(Kind.REPLY, *reply[kind])

    def capture(self, argument, named=(), limit=4096):
        launch = Launch(1, "k", (), (1, 1, 1), (1, 1, 1), 0, False, (argument,), "")
        layout = ((0, len(argument)),)
        facts = Facts(layout, tuple(self.variables), frozenset(named), False, False, {})
        return capture(self, launch, facts, limit)


def reached(launch):
    return [(each.address, len(each.before), each.variable) for each in launch.memory]


def test_a_cycle_through_the_middle_of_a_buffer_ends_and_leaves_out_the_rest():
    program = Program({A: words(1, B + 9), B: words(A, 2), C: words(A)})
    assert reached(program.capture(words(5, A))) == [(A, 16, ""), (B, 16, "")]


def test_a_pointer_past_the_end_reaches_its_buffer():
    assert reached(Program({A: bytes(24)}).capture(words(A + 24))) == [(A, 24, "")]


def test_variables_are_cut_out_of_the_allocation_that_holds_them():
    variables = {"used": (A, 8), "pointed": (A + 16, 8), "idle": (A + 24, 8)}
    program = Program({A: words(A + 20, 0, 0, B), B: bytes(8)}, variables)
    launch = program.capture(words(A + 8), named=["used"])
    assert reached(launch) == [(A, 8, "used"), (A + 8, 8, ""), (A + 16, 8, "pointed")]


def test_the_limit_counts_all_that_is_reached():
    program = Program({A: words(B), B: bytes(100)})
    assert len(program.capture(words(A), limit=108).memory) == 2
    with pytest.raises(NotCaptured, match="capture-limit"):
        program.capture(words(A), limit=107)


def test_the_input_is_kept_when_the_launch_ends_the_program():
    launch = Program({A: b"in"}, dies=True).capture(words(A))
    assert (launch.memory[0].before, launch.memory[0].after) == (b"in", None)
    assert launch.failure == "the program ended during the launch"


def test_only_aligned_words_that_point_into_a_range_move():
    ranges = Ranges([(B, B + 16, 0x100), (A, A + 16, 0x900)])
    data = b"head" + words(A - 1, A, A + 16, A + 17, B + 3) + b"end"
    moved = b"head" + words(A - 1, 0x900, 0x910, A + 17, 0x103) + b"end"
    assert ranges.move(data, 4) == moved
    assert ranges.move(data, 0) == data
