"""LLVM gives CDNA 4's `v_bitop3` a wrong truth table where two sides share a part.

Upstream has mended several shapes (llvm-project #198373, #198556). The back end makes logic of its
own, so no guard on the IR could see them all, and the instruction goes unused.
"""

FEATURE = "bitop3-insts"
