import pytest

from ptxc.ir.nodes import Block, Module, Register
from ptxc.ir.types import B32
from ptxc.ir.verifier import InvalidIr, verify
from ptxc.passes.normalize import normalize
from tests.passes.running import after

DAMAGE = {
    "has no source line": lambda block: setattr(block.instructions[0], "line", 0),
    "one terminator": lambda block: block.instructions.pop(),
    "is empty": lambda block: block.instructions.clear(),
    "still has a guard": lambda block: setattr(block.instructions[0], "guard", Register("%g", B32)),
    "two registers are named %r": lambda block: setattr(
        block.instructions[0].operands[1], "name", "%r"
    ),
    "outside its function": lambda block: setattr(
        block.instructions[-1], "operands", (Block("x"),)
    ),
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_each_rule_can_fail(complaint):
    kernel = after(normalize, "mov.u32 %r, %s; END: ret;")
    DAMAGE[complaint](kernel.blocks[1])
    with pytest.raises(InvalidIr, match=complaint):
        verify(Module("test.ptx", (8, 7), "sm_90", functions=[kernel]))
