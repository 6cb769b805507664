"""LLVM, the ROCm device libraries and ld.lld: LLVM IR in, a code object out.

LLVM's fatal errors end the process, so only workers import `ptxc.toolchain.llvm`.
"""
