"""Convert one function's products, from its analysis to the rewritten blocks."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ptxc.ir.flow import Flow
from ptxc.ir.matrix_units import Unit, unit_of
from ptxc.ir.nodes import Block, Function, Instruction, Register
from ptxc.ir.registers import definitions, read, written
from ptxc.passes.matrix import waves
from ptxc.passes.matrix.addresses import Addresses, split_off_offsets
from ptxc.passes.matrix.contents import is_copy, is_plain_load
from ptxc.passes.matrix.loops import Survey, convert_at_edges, find_carriers
from ptxc.passes.matrix.pairing import pair_products
from ptxc.passes.matrix.products import Tiles, tile_of
from ptxc.passes.matrix.rewrite import Rewriter
from ptxc.passes.matrix.writer import Names
from ptxc.passes.traversal import instructions
from ptxc.targets import Target


def convert_products(function: Function, target: Target) -> None:
    unit = unit_of(target)
    if unit and _hosts(function.blocks, unit):
        _convert(function, unit, target.wave_size)
    elif any(op.opcode.name == "ldmatrix" for op in instructions(function)):
        split_off_offsets(function)


def _hosts(blocks: Iterable[Block], unit: Unit) -> list[Block]:
    return [
        block
        for block in blocks
        if any(
            op.opcode.name.endswith("mma") and tile_of(op.opcode, unit) for op in block.instructions
        )
    ]


def _convert(function: Function, unit: Unit, wave: int) -> None:
    flow = Flow(function)
    hosts, paths = _hosts(flow.order, unit), waves.Paths(function, flow, wave)
    guarded = []
    for index, block in enumerate(hosts):
        if block in paths.partial:
            guarded.append(waves.cut_out(function, block, lambda op: tile_of(op.opcode, unit)))
            hosts[index] = guarded[-1].body
    paths.apart |= set(function.blocks) - set(flow.order)
    tiles: Tiles = {}
    names = Names()
    for block in hosts:
        block.instructions = pair_products(block.instructions, unit, tiles, names)

    flow, defined = Flow(function), definitions(function)
    for parameter in function.parameters:
        if isinstance(parameter, Register):
            defined.pop(parameter, None)
    addresses = Addresses(function, flow, defined, paths.apart, wave)
    rewriter = Rewriter(unit, tiles, flow, defined, addresses, paths.partial, names)
    for block in hosts:
        rewriter.plan(block)

    stays_whole = partial(paths.stays_whole, flow, hosts)
    survey = Survey(flow, set(hosts), rewriter.contents, rewriter.kind, stays_whole)
    carriers = find_carriers(survey, names)
    carried = {
        block: {s: r for c in carriers if block in c.body for s, r in c.native.items()}
        for block in hosts
    }
    for block in flow.order:
        if block in rewriter.blocks:
            block.instructions = rewriter.rewrite(block, carried.get(block, {}))
        else:
            block.instructions = addresses.with_copies(block.instructions)
    convert_at_edges(function, carriers, names)
    for part in guarded:
        part.add_fallback(function, addresses.with_copies(part.originals))
    stale = {block: {r for s in sums for r in s.registers} for block, sums in carried.items()}
    _sweep(function, {block: stale.get(block, set()) for block in rewriter.blocks})
    if paths.fills:
        waves.fill_waves(function)


def _sweep(function: Function, blocks: dict[Block, set[Register]]) -> None:
    """Drop the copies, loads and changes of layout that nothing reads. Each block comes with
    registers that are known to be dead at its end."""
    shared: set[Register] = set()  # read in a block that has not written them yet
    for block in function.blocks:
        own: set[Register] = set()
        for op in block.instructions:
            shared.update(r for r in read(op) if r not in own)
            own.update(written(op))
    shared.update(r for r in function.results if isinstance(r, Register))
    for block, dead in blocks.items():
        live, kept = shared - dead, list[Instruction]()
        for op in reversed(block.instructions):
            results = written(op)
            idle = op.opcode.name in ("relayout", "ldmatrix") or is_copy(op) or is_plain_load(op)
            if idle and live.isdisjoint(results):
                continue
            live.difference_update(results)
            live.update(read(op))
            kept.append(op)
        block.instructions = kept[::-1]
