"""Where a kernel finds the stub's queue of launches from the device (docs/formats.md)."""

from __future__ import annotations

from ptxc.emit.code import Code
from ptxc.emit.values import CONSTANT, I64, VOID, Value, identifier

QUEUE = "ptxc$queue"  # the function by which the device runtime asks for it
_PLACE = (
    'internal addrspace(4) externally_initialized global i64 0, section ".ptxc.launches", align 8'
)


def queue(b: Code) -> Value:
    return b.helper("launches.queue", I64, (), _queue)


def _queue(b: Code) -> Value:
    """Plain HIP leaves the address zero, and would never run the children."""
    address = b.load(I64, b.variable("launches", CONSTANT, _PLACE))
    with b.when(b.icmp("eq", address, 0)):
        b.call("llvm.trap", VOID)
    return address


def mark(kernel: str) -> str:
    """The variable that tells the stub to serve this kernel's queue."""
    name = identifier("@", f"{kernel}.launches")
    return f"{name} = protected addrspace(1) externally_initialized global i8 0"
