"""Matrix products and attention as Triton 3.6 compiles them for sm_90, which needs no GPU."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

from ptxc.conformance.tensor_maps import TensorMap
from tests.conformance.cases import UNRECORDED, Arg, Case
from tests.conformance.generator.values import float_bits

_TYPES = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp8e4nv": "u8", "i8": "u8", "i32": "u32"}


@triton.jit
def product(
    a, b, c, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, B_ROWS: tl.constexpr
):
    """With `B_ROWS`, B is stored with a row for each column of the result."""
    m, n = tl.program_id(0) * M, tl.program_id(1) * N
    sums = tl.zeros((M, N), tl.int32 if c.dtype == tl.int32 else tl.float32)
    for k in range(0, depth, K):
        right = b.load([n, k]).T if B_ROWS else b.load([k, n])
        sums = tl.dot(a.load([m, k]), right, sums, out_dtype=sums.dtype)
    c.store([m, n], sums.to(c.dtype))


@triton.jit
def product_of_pointers(
    a, b, c, rows, columns, depth,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, B_ROWS: tl.constexpr,
):  # fmt: skip
    left = tl.make_tensor_descriptor(a, [rows, depth], [depth, 1], [M, K])
    if B_ROWS:
        right = tl.make_tensor_descriptor(b, [columns, depth], [depth, 1], [N, K])
    else:
        right = tl.make_tensor_descriptor(b, [depth, columns], [columns, 1], [K, N])
    result = tl.make_tensor_descriptor(c, [rows, columns], [columns, 1], [M, N])
    product(left, right, result, depth, M, N, K, B_ROWS)


@triton.jit
def product_without_maps(
    a, b, c, rows, columns, depth,
    M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, B_ROWS: tl.constexpr,
):  # fmt: skip
    m = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    n = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    sums = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        across, down = start + tl.arange(0, K)[None, :], start + tl.arange(0, K)[:, None]
        left = tl.load(a + m * depth + across, (m < rows) & (across < depth), 0.0)
        at = n * depth + down if B_ROWS else down * columns + n
        sums = tl.dot(left, tl.load(b + at, (n < columns) & (down < depth), 0.0), sums)
    tl.store(c + m * columns + n, sums, (m < rows) & (n < columns))


@triton.jit
def persistent(a, b, c, depth, tiles, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """As one loop, it clears its sums by a predicate."""
    for tile in tl.range(0, tiles, flatten=True):
        m, n = tile // 2 * M, tile % 2 * N
        sums = tl.zeros((M, N), tl.float32)
        for k in range(0, depth, K):
            sums = tl.dot(a.load([m, k]), b.load([n, k]).T, sums)
        c.store([m, n], sums.to(c.dtype))


@triton.jit
def attention(q, k, v, out, keys, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    m = tl.program_id(0) * M
    queries = q.load([m, 0])
    top, total = tl.full((M,), -1e30, tl.float32), tl.zeros((M,), tl.float32)
    sums = tl.zeros((M, D), tl.float32)
    for n in range(0, keys, N):
        scores = tl.dot(queries, k.load([n, 0]).T) * 0.125
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        top, total = higher, total * fade + tl.sum(weights, 1)
        sums = tl.dot(weights.to(tl.float16), v.load([n, 0]), sums * fade[:, None])
    out.store([m, 0], (sums / total[:, None]).to(tl.float16))


def _matrix(type: str, shape: tuple[int, int], rng: np.random.Generator | None) -> Arg:
    """Small integers, or zeros for a result."""
    element, count = _TYPES[type], shape[0] * shape[1]
    unit = int(re.search(r"\d+", element)[0]) // 8
    if rng is None:
        return Arg(True, bytes(count * unit), element, UNRECORDED)
    if unit == 1:
        return Arg(True, rng.choice([0, 0x38, 0x40, 0xB8, 0xC0], count).astype("u1").tobytes())
    return Arg(True, float_bits(rng.integers(-2, 3, count), element).astype(f"<u{unit}").tobytes())


def _case(name, kernel, matrices, numbers, constants, grid, seed, atol=0.0, **options) -> Case:
    """Each matrix has a type, a shape and, if the host describes it, a block. The last is made."""
    rng = np.random.default_rng(seed)
    kinds = [
        f"tensordesc<{type}[{block[0]}, {block[1]}]>" if block else f"*{type}"
        for type, _, block in matrices
    ]
    kinds += ["i32"] * len(numbers) + ["constexpr"] * len(constants)
    aligned = {
        (n,): [["tt.divisibility", 16]]
        for n, kind in enumerate(kinds)
        if kind[0] == "*" or (kind == "i32" and numbers[n - len(matrices)] % 16 == 0)
    }
    signature = dict(zip(kernel.arg_names, kinds, strict=True))
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    made = triton.compile(source, GPUTarget("cuda", 90, 32), options)
    buffers = [_matrix(type, shape, rng) for type, shape, _ in matrices[:-1]]
    buffers.append(_matrix(*matrices[-1][:2], None))
    rest = [Arg(False, np.int32(number).tobytes()) for number in numbers]
    scratch = made.metadata.global_scratch_size * grid[0] * grid[1]
    rest += [Arg(True, bytes(scratch or 128)), Arg(True, bytes(128))]
    ptx = re.sub(r"\n\s*\.(loc|file)\s.*|\n\s*\.section\s[^}]*\}|\s*//.*", "", made.asm["ptx"])
    args = [*buffers, *rest]
    if matrices[0][2]:
        # The kernel takes no address of a described matrix, so those follow its own parameters.
        maps, first = [], 5 * len(matrices) + len(rest)
        for n, ((type, shape, _), meta) in enumerate(
            zip(matrices, made.metadata.tensordesc_meta, strict=True)
        ):
            row, box = shape[1] * meta["elem_size"], tuple(meta["block_size"][::-1])
            tensor = TensorMap(
                first + n, _TYPES[type], shape[::-1], (row,), box, (1, 1), swizzle=meta["swizzle"]
            )
            numbers = (*map(np.int32, shape), np.int64(shape[1]), np.int64(1))
            maps += [
                Arg(False, bytes(128), tensor=tensor),
                *(Arg(False, x.tobytes()) for x in numbers),
            ]
        args = [*maps, *rest, *buffers]
        more = "".join(f",\n\t.param .u64 matrix_{n}" for n in range(len(matrices)))
        ptx = re.sub(r"(\.entry [^)]*?)\s*\)", rf"\1{more}\n)", ptx, count=1)
    block = (32 * made.metadata.num_warps, 1, 1)
    shared = made.metadata.shared
    return Case(
        f"triton {name}",
        "triton",
        ptx + "\n",
        made.name,
        (*grid, 1),
        block,
        shared,
        tuple(args),
        atol=atol,
    )


def cases(seed: int) -> Iterator[Case]:
    rows, columns, depth = 136, 80, 208
    kernels = {"host": product, "device": product_of_pointers, "no": product_without_maps}
    usual = ("fp16", "fp16", (64, 64, 32), 4)
    variants = [(maker, by_rows, *usual) for maker, by_rows in itertools.product(kernels, (1, 0))]
    variants += [
        ("host", 1, "bf16", "bf16", (128, 64, 32), 8),
        ("device", 1, "fp16", "fp16", (128, 64, 64), 4),
        ("host", 1, "fp8e4nv", "fp16", (64, 64, 64), 4),
        ("device", 1, "i8", "i32", (64, 32, 128), 4),
        ("host", 1, "fp32", "fp32", (64, 32, 32), 4),
    ]
    for maker, by_rows, given, result, (m, n, k), warps in variants:
        right = ((columns, depth), (n, k)) if by_rows else ((depth, columns), (k, n))
        matrices = [
            (given, (rows, depth), (m, k)),
            (given, *right),
            (result, (rows, columns), (m, n)),
        ]
        if maker != "host":
            matrices = [(type, shape, None) for type, shape, _ in matrices]
        order = "rows" if by_rows else "columns"
        yield _case(
            f"product {given} {m}x{n}x{k}, B by {order}: {maker} descriptors",
            kernels[maker],
            matrices,
            [depth] if maker == "host" else [rows, columns, depth],
            {"M": m, "N": n, "K": k, "B_ROWS": by_rows},
            (-(-rows // m), -(-columns // n)),
            seed,
            num_warps=warps,
            num_stages=2 if k * m > 4096 else 3,
        )
    shapes = ((rows, depth), (columns, depth), (rows, columns))
    matrices = [
        ("fp16", *pair) for pair in zip(shapes, ((64, 32), (64, 32), (64, 64)), strict=True)
    ]
    constants = {"M": 64, "N": 64, "K": 32}
    yield _case("persistent product", persistent, matrices, [depth, 6], constants, (1, 1), seed)
    matrices = [("fp16", (count, 64), (64, 64)) for count in (64, 192, 192, 64)]
    constants = {"M": 64, "N": 64, "D": 64}
    yield _case(
        "attention", attention, matrices, [192], constants, (1, 1), seed, 4e-3, num_stages=2
    )
