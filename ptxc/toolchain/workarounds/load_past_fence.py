"""LLVM 22 sinks a load past fences and barriers, into the branch that uses it.

Its machine-level sinking looks for stores in between, and a fence is none (llvm-project #181708).
"""

SWITCH = "disable-machine-sink=1"
