"""Keep LLVM from changing where lanes meet, since the proofs of safety rely on that.

LLVM never copies or removes a block with a convergent operation, and it runs such a block once in
a round of its loops. But what a round is may change in three ways, and each gets a `converge`:

- a loop with two backward edges becomes a loop inside a loop, so each keeps a single one;
- two loops come to share a header, so the outer one keeps its own;
- a join is copied into the sides of a branch, which leaves a write and a later poll in no order.
"""

from __future__ import annotations

from collections.abc import Collection

from ptxc.ir.builder import Builder, perform
from ptxc.ir.editing import redirect
from ptxc.ir.flow import Flow
from ptxc.ir.nodes import Block, Function
from ptxc.ir.registers import phis
from ptxc.passes.prepare.ssa import outside_ssa
from ptxc.passes.schedule.polling import leading_to


def anchor(
    kernel: Function, flow: Flow, waiting: Collection[Block], polling: Collection[Block]
) -> None:
    """`waiting` are the blocks with a barrier or a warp operation, and `polling` are headers."""
    before = {
        block for header in polling for block in leading_to(flow, header) | flow.loops[header]
    }
    anchors = {block for block in before if len(flow.predecessors[block]) > 1}
    around = {header for block in (*waiting, *polling) for header in flow.enclosing.get(block, ())}
    for header in flow.loops:
        anchors.update(around.intersection(flow.enclosing[header][:-1]))
    latches = {header: flow.latches(header) for header in flow.loops if header in around}
    anchors.update(own[0] for header, own in latches.items() if len(own) == 1 and own != [header])
    for block in anchors.difference(waiting):
        first = len(phis(block))
        block.instructions.insert(first, perform(block.instructions[first], "converge"))
    if several := {header: own for header, own in latches.items() if len(own) > 1}:
        with outside_ssa(kernel):
            for header, own in several.items():
                _join_latches(Builder(kernel, own[-1].instructions[-1]), header, own)


def _join_latches(b: Builder, header: Block, latches: list[Block]) -> None:
    b.enter(b.block())
    b.do("converge")
    b.do("bra", header)
    for latch in latches:
        redirect(latch, header, b.current)
