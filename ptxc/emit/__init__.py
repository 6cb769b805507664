"""Normalized IR to LLVM IR text. Each instruction family's file registers its lowerings."""

from ptxc.emit import (
    approximate,
    async_copy,
    atomic,
    barrier,
    bits,
    bulk,
    compare,
    control,
    convert,
    floating,
    images,
    integer,
    matrix,
    mbarrier,
    memory,
    movement,
    named_barrier,
    special,
    video,
    warp,
)
from ptxc.emit.module import Emitted, emit_module
from ptxc.emit.services import BUILTINS

_FAMILIES = (
    approximate,
    async_copy,
    atomic,
    barrier,
    bits,
    bulk,
    compare,
    control,
    convert,
    floating,
    images,
    integer,
    matrix,
    mbarrier,
    memory,
    movement,
    named_barrier,
    special,
    video,
    warp,
)

__all__ = ["BUILTINS", "Emitted", "emit_module"]
