"""Refuse kernels that need clusters of several blocks. Afterwards a cluster is one block."""

from __future__ import annotations

import math

from ptxc.diagnostics import Diagnostic, PtxError
from ptxc.ir.nodes import Function
from ptxc.passes.traversal import each_function


@each_function
def check_clusters(function: Function) -> None:
    blocks = math.prod(function.directives.get("reqnctapercluster", ()))
    if blocks > 1:
        message = f"the kernel needs clusters of {blocks} blocks, which share their shared memory"
        help = "AMD GPUs have no clusters; build for sm_89 or lower, or without __cluster_dims__"
        raise PtxError(Diagnostic(message, function.line, 1, help))
