"""LLVM's back end at level 0 leaves out the steps that keep other faults out of reach.

It divides 24-bit values through f32 even by a constant (llvm-project #209711), and has had wrong
shifts and sums of its own (#198508, #199052). Level 1 takes little longer.
"""

LEAST = 1
