"""Join the compiler's parts: split modules into units, compile them in workers, cache and link.

`compiler.Compiler` is the way in, and `job` holds what it takes and gives.
"""
