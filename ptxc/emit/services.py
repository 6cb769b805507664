"""The functions that PTX declares `.extern` and expects the system to supply."""

from __future__ import annotations

from dataclasses import replace

from ptxc.emit import channel, launches
from ptxc.emit.builder import Builder, lowers, unsupported
from ptxc.emit.code import Code
from ptxc.emit.printf import print_formatted, report_assertion
from ptxc.emit.signatures import passed_as
from ptxc.emit.values import I64, VOID, Value, constant
from ptxc.ir.builder import compute, perform
from ptxc.ir.nodes import Block, Function, Instruction, Register, Sink
from ptxc.ir.opcode import opcode
from ptxc.ir.types import U32, U64, Type

# Parameters, results, and whether to return after it or trap.
_SIGNATURES: dict[str, tuple[tuple[Type, ...], tuple[Type, ...], bool]] = {
    "vprintf": ((U64, U64), (U32,), True),
    "malloc": ((U64,), (U64,), True),
    "__cuda_syscall_aligned_malloc": ((U64, U64), (U64,), True),
    "free": ((U64,), (), True),
    # It traps inside. If LLVM knew, each check would be an early exit that holds a lane mask to
    # the kernel's end, and a kernel with hundreds of them would spill its scalar registers.
    "__assertfail": ((U64, U64, U32, U64, U64), (), True),
    launches.QUEUE: ((), (U64,), True),
    "__cxa_pure_virtual": ((), (), False),
    "__cxa_deleted_virtual": ((), (), False),
}
BUILTINS = frozenset(_SIGNATURES)
_LEAST_ALIGNMENT, _PAGE = 16, 4096


def builtin(declared: Function) -> Function:
    """A body for a function that the module only declares. It raises if there is none."""
    name = declared.name
    if name not in _SIGNATURES:
        raise unsupported(*_missing(name))
    types, result_types, returns = _SIGNATURES[name]
    if (len(declared.parameters), len(declared.results)) != (len(types), len(result_types)):
        raise unsupported(f"{name} is declared with other parameters than CUDA's")
    for address in (declared.results if "malloc" in name else declared.parameters)[:1]:
        if passed_as(address) != I64:
            raise unsupported(
                f"{name} is declared with 32-bit addresses, and those on AMD GPUs have 64 bits",
                "build the PTX for a 64-bit host (`nvcc -m64`)",
            )
    parameters = [Register(f"%a{index}", type) for index, type in enumerate(types)]
    results = [Register("%result", type) for type in result_types]
    at = Instruction(opcode("ret"), (), 0, declared.line)
    work = compute(at, f"service.{name}", results[0] if results else Sink(), *parameters)
    entry = Block("entry", [work, perform(at, "ret" if returns else "trap")])
    return replace(declared, parameters=[*parameters], results=[*results], blocks=[entry])


def _missing(name: str) -> tuple[str, str]:
    if name.startswith(("_optix", "_rt_")):
        return (
            f"{name} is an OptiX call, which needs NVIDIA's ray-tracing runtime",
            "use the program's CUDA or HIP back end in place of its OptiX one",
        )
    if name.lstrip("_").startswith("cudaDeviceSynchronize"):
        return (
            "cudaDeviceSynchronize in a kernel is not supported: children start when their "
            "parent's grid has ended",
            "as CUDA 12 asks, move what follows it into a kernel on cudaStreamTailLaunch",
        )
    if name.lstrip("_").startswith(("cuda", "cnp")):
        return (
            f"{name}, of CUDA's device runtime, is not supported",
            "if the program has a setting for it, have the host make this call",
        )
    return (
        f"function {name} is declared but not defined",
        "it is relocatable device code: compile the library or program that defines it",
    )


@lowers("service")
def service(b: Builder, op: Instruction) -> Value | None:
    arguments = op.operands[1:]
    match op.opcode.words[0]:
        case "vprintf":
            return print_formatted(b, b.pointer(arguments[0], ""), b.pointer(arguments[1], ""))
        case "malloc":
            return _allocate(b, b.read(arguments[0], U64), constant(I64, _LEAST_ALIGNMENT))
        case "__cuda_syscall_aligned_malloc":
            size, alignment = b.operands(op, U64)
            return _allocate(b, size, b.intrinsic("umax", alignment, _LEAST_ALIGNMENT))
        case launches.QUEUE:
            return launches.queue(b)
        case "free":
            b.call("__ockl_dm_dealloc", VOID, b.read(arguments[0], U64))
        case "__assertfail":
            message, file, function = (b.pointer(arguments[index], "") for index in (0, 1, 3))
            report_assertion(b, message, file, b.read(arguments[2], U32), function)
    return None


def _allocate(b: Builder, size: Value, alignment: Value) -> Value:
    """ockl aligns a block to each power of two that divides its size, up to a page.

    It gives the null pointer for a size of zero, which CUDA does not.
    """
    rounded = b.and_(b.add(b.intrinsic("umax", size, 1), b.sub(alignment, 1)), b.sub(0, alignment))
    wanted = b.select(b.icmp("ule", alignment, _PAGE), rounded, 0)
    return b.helper("malloc", I64, (wanted,), _from_heap)


def _from_heap(b: Code, size: Value) -> Value:
    """ockl's heap grows by hostcalls. Without them there is none, and the stub says so."""
    lacking = channel.lacks_hostcalls(b)
    with b.when(lacking):
        channel.raise_flag(b, channel.WANTED_HEAP)
    return b.call("__ockl_dm_alloc", I64, b.select(lacking, constant(I64, 0), size))
