"""LLVM 22 drops the masks of a 24-bit product that is added to 64 bits (llvm-project #198729).

It takes a mask off each factor of its 24-bit multiplication, which ignores the top byte, and then
joins that and the sum into a full 32-bit multiply-add. Only one early pass makes such a product
with a 64-bit result. Without it, instruction selection still finds the 24-bit products.
"""

SWITCH = "amdgpu-codegenprepare-mul24=0"
