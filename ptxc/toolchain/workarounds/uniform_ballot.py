"""LLVM replaces a ballot on a uniform condition, and takes the replacement for uniform everywhere.

After a loop that lanes leave at different times it is not, and a second ballot on it is then
replaced too (llvm-project #220009). The pass has little else to find in what PTX asks for.
"""

SWITCH = "amdgpu-enable-uniform-intrinsic-combine=0"
