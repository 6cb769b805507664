"""Normalized IR to LLVM IR text. Each instruction family's file registers its lowerings."""

from ptxc.emit.module import Emitted, emit_module
from ptxc.emit.services import BUILTINS

__all__ = ["BUILTINS", "Emitted", "emit_module"]
