"""Reference LLVM IR: its files, and how it is compared with what ptxc emits now."""
