"""The variant of a kernel that keeps shared memory past the LDS in a slot of device memory.

Addresses do not change: a shared one is still an offset, and a generic one still lies in the LDS's
aperture, which is 4 GiB wide. Only an access looks at which side of the LDS's end its address is
on. PTX aligns each access to its size, so none straddles the two.
"""

from __future__ import annotations

from ptxc.emit.barrier import synchronise
from ptxc.emit.code import Code
from ptxc.emit.special import block_size
from ptxc.emit.values import CONSTANT, GENERIC, GLOBAL, I1, I32, I64, SHARED, VOID, Value, constant
from ptxc.emit.variables import is_dynamic, shared_alignment
from ptxc.ir.calls import CallGraph
from ptxc.ir.nodes import Module, Variable
from ptxc.ir.registers import leaves

# The kernel's last parameter, which docs/formats.md describes, and the offsets of its fields.
_ARGUMENT = Value(CONSTANT, "%overflow")
_FLAGS, _SLOTS, _SLOT_COUNT, _SLOT_SIZE, _GIVEN_SIZE = 0, 8, 16, 20, 24
# What a block keeps in LDS: the address that offset 0 would have in its slot, the address of the
# slot's flag, how many of its threads have not ended, and the size of its dynamic shared memory.
_FAR, _FLAG, _LIVING, _DYNAMIC_SIZE = 0, 8, 16, 20


class Overflow:
    """For a module of one kernel. Its shared variables become parts of one dynamic array."""

    parameter = f"{CONSTANT} byref([32 x i8]) align 8 {_ARGUMENT.name}"

    def __init__(self, module: Module) -> None:
        variables = _named_variables(module)
        static = [each for each in variables if not is_dynamic(each)]
        dynamic = [each for each in variables if is_dynamic(each)]
        self._offsets: dict[Variable, int] = {}
        end = 0
        for variable in sorted(static, key=_alignment, reverse=True):
            self._offsets[variable] = end + -end % _alignment(variable)
            end = self._offsets[variable] + variable.size
        self.static_size = end + -end % max(map(_alignment, dynamic), default=1)
        self._offsets.update(dict.fromkeys(dynamic, self.static_size))
        self._align = max(map(shared_alignment, variables), default=1)

    def address(self, b: Code, variable: Variable) -> Value:
        definition = f"external addrspace(3) global [0 x i8], align {self._align}"
        whole = b.variable("shared", SHARED, definition)
        return Value(SHARED, f"getelementptr (i8, {whole}, i32 {self._offsets[variable]})")

    def size(self, b: Code, with_dynamic: bool) -> Value:
        dynamic = _recall(b, _DYNAMIC_SIZE, I32) if with_dynamic else constant(I32, 0)
        return b.add(dynamic, self.static_size)

    def redirect(self, b: Code, pointer: Value) -> Value:
        """Where a shared or generic address is found, as a generic one."""
        near, far = b.overflow_bases or _bases(b)
        offset = b.cast(pointer, I32)
        beyond = b.icmp("sge", offset, b.target.lds_size)
        if pointer.type == SHARED:
            return b.cast(b.add(b.select(beyond, far, near), b.resize(offset, I64)), GENERIC)
        beyond = b.and_(b.call("llvm.amdgcn.is.shared", I1, pointer), beyond)
        return b.select(beyond, b.cast(b.add(far, b.resize(offset, I64)), GENERIC), pointer)

    def enter(self, b: Code, is_kernel: bool) -> None:
        if is_kernel:
            b.helper("overflow.claim", VOID, [_ARGUMENT], _claim)
        b.overflow_bases = _bases(b)

    def end_thread(self, b: Code) -> None:
        b.helper("overflow.release", VOID, (), _release)


def _named_variables(module: Module) -> list[Variable]:
    calls = CallGraph(module)
    kernels = (each for each in module.functions if each.is_kernel)
    functions = [each for kernel in kernels for each in (kernel, *calls.below(kernel))]
    ops = (
        op for f in (*functions, *calls.address_taken) for b in f.blocks for op in b.instructions
    )
    named = dict.fromkeys(x for op in ops for x in leaves(op.operands) if type(x) is Variable)
    return [variable for variable in named if variable.space == "shared"]


def _alignment(variable: Variable) -> int:
    """As in the ordinary kernel, unless that takes more padding than NVIDIA's compiler counts."""
    usual = shared_alignment(variable)
    return usual if is_dynamic(variable) or not variable.size % usual else variable.align


def _state(b: Code, field: int) -> Value:
    state = b.variable("overflow", SHARED, "internal addrspace(3) global [24 x i8] poison, align 8")
    return b.offset(state, field)


def _recall(b: Code, field: int, type: str) -> Value:
    return b.emit(type, f"load {type}, {_state(b, field)}")


def _bases(b: Code) -> tuple[Value, Value]:
    """What to add to an offset in the LDS, and to one past it."""
    aperture = b.and_(b.cast(b.convert("addrspacecast", _state(b, 0), GENERIC), I64), -1 << 32)
    return aperture, b.intrinsic("amdgcn.readfirstlane", _recall(b, _FAR, I64))


def _claim(b: Code, argument: Value) -> None:
    """The block's first thread looks for a free slot, from a place that differs between blocks."""

    def given(field: int, type: str) -> Value:
        return b.load(type, b.offset(argument, field), invariant=True)

    def ids(kind: str) -> list[Value]:
        return [b.call(f"llvm.amdgcn.{kind}.id.{axis}", I32) for axis in "xyz"]

    x, y, z = ids("workitem")
    with b.when(b.icmp("eq", b.or_(b.or_(x, y), z), 0)):
        x, y, z = ids("workgroup")
        tried = b.cell(b.add(b.add(x, b.mul(y, 211)), b.mul(z, 7919)))
        with b.loop() as leave_if:
            index = b.binary("urem", b.load(I32, tried), given(_SLOT_COUNT, I32))
            b.store(b.add(index, 1), tried)
            flag = b.offset(given(_FLAGS, GLOBAL), b.shl(index, 2))
            swap = f'cmpxchg {flag}, i32 0, i32 1 syncscope("agent") acquire monotonic'
            leave_if(b.emit(I1, f"extractvalue {b.emit('{ i32, i1 }', swap)}, 1"))
        start = b.mul(b.resize(index, I64), b.resize(given(_SLOT_SIZE, I32), I64))
        hidden = b.call("llvm.amdgcn.implicitarg.ptr", CONSTANT)
        x, y, z = (block_size(b, hidden, axis) for axis in "xyz")
        for field, value in (
            (_FAR, b.sub(b.add(given(_SLOTS, I64), start), b.target.lds_size)),
            (_FLAG, flag),
            (_LIVING, b.mul(b.mul(x, y), z)),
            (_DYNAMIC_SIZE, given(_GIVEN_SIZE, I32)),
        ):
            b.do(f"store {value}, {_state(b, field)}")
    synchronise(b)


def _release(b: Code) -> None:
    """The slot's next user may have other caches, which this block's writes must not overtake."""
    count = f'atomicrmw sub {_state(b, _LIVING)}, i32 1 syncscope("workgroup") acq_rel'
    with b.when(b.icmp("eq", b.emit(I32, count), 1)):
        flag = _recall(b, _FLAG, GLOBAL)
        b.do(f'store atomic i32 0, {flag} syncscope("agent") release, align 4')
