"""Compile a flash attention with Triton, which needs no GPU: triton_attention.py ARCH -o FILE.

ARCH is `ptx` or an AMD target. FILE gets a line of JSON, and then the PTX or the code object.
"""

import json
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def attention(q, k, v, out, keys, scale, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    rows = (tl.program_id(0) * M + tl.arange(0, M))[:, None] * D + tl.arange(0, D)[None, :]
    tile = tl.arange(0, N)[:, None] * D + tl.arange(0, D)[None, :]
    queries = tl.load(q + rows)
    top, total = tl.full((M,), -float("inf"), tl.float32), tl.zeros((M,), tl.float32)
    sums = tl.zeros((M, D), tl.float32)
    for n in range(0, keys, N):
        scores = tl.dot(queries, tl.load(k + n * D + tile).T) * (scale * 1.44269504)
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        top, total = higher, total * fade + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.float16), tl.load(v + n * D + tile), sums * fade[:, None])
    tl.store(out + rows, (sums / total[:, None]).to(tl.float16))


def main() -> None:
    arch, _, path = sys.argv[1:]
    lanes = 64 if arch.startswith("gfx9") else 32
    target = GPUTarget("cuda", 80, 32) if arch == "ptx" else GPUTarget("hip", arch, lanes)
    kinds = [*["*fp16"] * 4, "i32", "fp32", *["constexpr"] * 3]
    signature = dict(zip(attention.arg_names, kinds, strict=True))
    aligned = {(n,): [["tt.divisibility", 16]] for n in range(5)}
    source = triton.compiler.ASTSource(attention, signature, {"M": 64, "N": 64, "D": 64}, aligned)
    made = triton.compile(source, target)
    launch = json.dumps(
        {"threads": lanes * made.metadata.num_warps, "shared": made.metadata.shared}
    )
    code = made.asm["ptx"].encode() if arch == "ptx" else made.asm["hsaco"]
    Path(path).write_bytes(launch.encode() + b"\n" + code)


if __name__ == "__main__":
    main()
