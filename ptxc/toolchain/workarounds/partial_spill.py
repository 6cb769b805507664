"""LLVM may spill part of a group of registers over the whole of it (llvm-project #225054).

The pieces of a value that the greedy allocator has split share one slot, and a piece that holds
only some of the words is stored at full width. Wide loads of parameters make such groups of scalar
registers, so those go to the basic allocator, which never splits. It needs the back end at
level 1 or more, as `lowest_level` has it.
"""

OPTION = "-sgpr-regalloc=basic"
