"""The pipeline from the IR as read to the IR that the emitter takes."""

from __future__ import annotations

from collections.abc import Callable

from ptxc.ir.nodes import Module
from ptxc.passes.address_spaces import insert_address_space_casts
from ptxc.passes.barriers import join_barriers
from ptxc.passes.call_parameters import lower_call_parameters
from ptxc.passes.clusters import check_clusters
from ptxc.passes.cooperative import schedule_cooperatively
from ptxc.passes.denormal_mode import choose_denormal_mode
from ptxc.passes.generic_accesses import resolve_generic_accesses
from ptxc.passes.inline import inline_waiting_functions
from ptxc.passes.matrix import use_matrix_units
from ptxc.passes.normalize import normalize
from ptxc.passes.recursion import absorb_waiting_functions
from ptxc.passes.sparse import expand_sparse_products
from ptxc.passes.special_registers import lower_special_registers
from ptxc.passes.stack import lower_allocas, release_allocas_on_return
from ptxc.passes.sums import keep_sums_in_place
from ptxc.passes.traversal import Pass
from ptxc.passes.zeros import propagate_zeros
from ptxc.targets import Target

PIPELINE: tuple[Pass, ...] = (
    check_clusters,
    normalize,
    lower_call_parameters,
    release_allocas_on_return,
    inline_waiting_functions,
    absorb_waiting_functions,
    lower_allocas,
    lower_special_registers,
    insert_address_space_casts,
    resolve_generic_accesses,
    propagate_zeros,
    join_barriers,
    schedule_cooperatively,
    expand_sparse_products,
    use_matrix_units,
    keep_sums_in_place,
    choose_denormal_mode,
)


def run(module: Module, target: Target, after: Callable[[str, Module], None] | None = None) -> None:
    """What a pass refuses goes into `Function.errors`. `after` sees each pass's name and result."""
    for transform in PIPELINE:
        transform(module, target)
        if after:
            after(transform.__name__, module)
