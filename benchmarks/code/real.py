"""The real kernels: launches at a language model's sizes, with the results that NumPy gives."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize
from numpy.random import Generator

from benchmarks.code import compilers, ggml
from benchmarks.code.workloads import launch, normal, result, softmax_of
from tests.conformance.cases import Arg, Case
from tests.tools.nvidia import wheels

DEPTH, KEYS, HEADS = 4096, 1024, 4
_NULL = Arg(False, bytes(8))
_MATRIX_UNITS = ("gfx11", "gfx12", "gfx9")
# Where a block's scales lie, as halves.
_SCALES = {"Q4_K": slice(0, 2), "Q6_K": slice(-1, None), "Q8_0": slice(0, 1)}


@dataclass(frozen=True)
class Real:
    """A kernel of kernels/real/`stem`.cu. Its builds give their own grids, through `shape`."""

    stem: str
    workload: Callable[[Generator], Case]
    macros: Callable[[str], dict[str, object]]  # for `ptx` or an AMD target
    twins: tuple[str, ...] = ("gfx",)  # the targets that have a native kernel start with these
    is_ggml: bool = True

    def build(self, arch: str) -> Case:
        case = replace(self.workload(np.random.default_rng(0)), kernel=self.stem)
        options = [f"-D{name}={value}" for name, value in self.macros(arch).items()]
        if arch == "ptx":
            options += ggml.nvcc_options() if self.is_ggml else []
            return replace(case, ptx=compilers.ptx(f"real/{self.stem}", options))
        options += ggml.clang_options() if self.is_ggml else []
        return replace(case, code=compilers.native(f"real/{self.stem}", arch, options))


class TritonAttention:
    twins = ("gfx",)

    def build(self, arch: str) -> Case:
        script = compilers.KERNELS / "real/triton_attention.py"
        folder = wheels("triton", "triton==3.6.0").resolve()
        settings = f"PYTHONPATH={folder}", f"TRITON_HOME={compilers.CACHE}"
        made = compilers.cached(["env", *settings, sys.executable, script, arch], [script])
        line, _, code = made.partition(b"\n")
        how, rng = json.loads(line), np.random.default_rng(0)
        q, (k, v) = normal(rng, 128, 64, dtype="f2"), normal(rng, 2, KEYS, 64, dtype="f2")
        out = result(softmax_of(q @ k.astype(float).T / 4) @ v, "f16")
        values = q, k, v, out, KEYS, 0.25, _NULL, _NULL
        case = launch((2,), (how["threads"],), *values, atol=4e-3, shared=how["shared"])
        built = {"ptx": code.decode()} if arch == "ptx" else {"code": code}
        return replace(case, kernel="attention", **built)


def _unshaped(*values: Arg | np.ndarray | float, atol: float) -> Case:
    return launch((0,), (0,), *values, atol=atol)


def _divisor(number: int) -> Arg:
    """A power of two, as ggml's fast division takes it."""
    return Arg(False, np.array([1, number.bit_length() - 1, number], "u4").tobytes())


def _weights(rng: Generator, type: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Random blocks, and their values. The scales are powers of two, so no product is rounded."""
    kind = GGMLQuantizationType[type]
    count, size = GGML_QUANT_SIZES[kind]
    blocks = rng.integers(0, 256, (rows * DEPTH // count, size), "u1")
    scales = blocks.view("f2")[:, _SCALES[type]]
    scales[:] = 2.0 ** rng.integers(-12, -8, scales.shape)
    return blocks, dequantize(blocks.reshape(rows, -1), kind).astype(float)


def _activations(rng: Generator, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bytes in blocks of 32, each block's scale with its scaled sum, and the values."""
    numbers = rng.integers(-60, 61, (columns, DEPTH // 32, 32), "i1")
    scales = 2.0 ** rng.integers(-8, -4, (columns, DEPTH // 32))
    pairs = np.stack([scales, scales * numbers.sum(2)], 2).astype("f2")
    return numbers, pairs, (numbers * scales[..., None]).reshape(columns, -1)


def _product(x: np.ndarray, y: np.ndarray) -> tuple[Arg, float]:
    expected = y @ x.T
    return result(expected), 1e-5 * np.abs(expected).max()


def _matrix_vector(type: str, rng: Generator) -> Case:
    (blocks, x), (numbers, pairs, y) = _weights(rng, type, 32), _activations(rng, 1)
    packed = np.concatenate([pairs.view("i1"), numbers], 2)
    (out, atol), one = _product(x, y), _divisor(1)
    sizes = DEPTH, one, len(blocks) // len(x), DEPTH // 32, len(x), *(one, 0, 0, 0) * 2, 0
    return _unshaped(blocks, packed, _NULL, Arg(False, bytes(32)), out, *sizes, atol=atol)


def _matrix_matrix(type: str, rng: Generator) -> Case:
    (blocks, x), (numbers, pairs, y) = _weights(rng, type, 128), _activations(rng, 128)
    scales = pairs if type == "Q4_K" else pairs[..., :1].astype("f4")
    parts = [each.view("i1").reshape(128, DEPTH // 128, -1) for each in (scales, numbers)]
    # The kernel's last copy reads past the end, where ggml leaves room.
    packed = np.append(np.concatenate(parts, 2).swapaxes(0, 1), np.zeros(128 * 144, "i1"))
    out, atol = _product(x, y)
    sizes = DEPTH, 128, 128, len(blocks) // 128, 128, 128, *(1, 1, 0, 0, 0) * 2, 128
    return _unshaped(blocks, packed, _NULL, _NULL, out, _NULL, *sizes, atol=atol)


def _attention(head: int, tokens: int, rng: Generator) -> Case:
    q, (k, v) = normal(rng, HEADS, tokens, head), normal(rng, 2, KEYS, head, dtype="f2")
    mask = np.triu(np.full((tokens, KEYS), -np.inf, "f2"), KEYS - tokens + 1)
    scale = 2 / head**0.5
    out = np.stack([softmax_of(each @ k.astype(float).T * scale + mask) @ v for each in q], 1)
    wide = Arg(False, bytes(8))  # the distance to a second sequence
    return _unshaped(
        *(q, k, v, mask, _NULL, _NULL, result(out), _NULL, scale, 0.0, 1.0, 1.0, HEADS, 0.0),
        *(head, _divisor(tokens), HEADS, 1, q.strides[1], q.strides[0], q.nbytes),
        *(head, KEYS, 1, 1, *(k.strides[0], k.nbytes, wide) * 2),
        *(tokens, 1, 1, mask.strides[0], mask.nbytes, wide),
        atol=0.01,  # the sums are halves
    )


def _gemm(rng: Generator) -> Case:
    a, b = normal(rng, 2, 128, 2048, dtype="f2")
    return _unshaped(a, b, result(a.astype(float) @ b.T), 128, 2048, atol=2e-3)


def _kernels() -> dict[str, Real | TritonAttention]:
    def fixed(**macros: object) -> Callable[[str], dict[str, object]]:
        return lambda _: macros

    def tiled(head: int, arch: str) -> dict[str, object]:
        """ggml has no tile of 16 tokens for RDNA."""
        return {"HEAD": head, "TOKENS": 16, "TILE": 8 if arch.startswith("gfx12") else 16}

    found: dict[str, Real | TritonAttention] = {}
    for stem, make, rows, twins in (
        ("mul_mat_vec_q", _matrix_vector, 32, ("gfx",)),
        ("mul_mat_q", _matrix_matrix, 128, _MATRIX_UNITS),
    ):
        for type in _SCALES:
            macros = fixed(TYPE=f"GGML_TYPE_{type}", ROWS=rows)
            found[f"{stem} {type}"] = Real(stem, partial(make, type), macros, twins)
    for head in 128, 256:
        one, many = partial(_attention, head, 1), partial(_attention, head, 16)
        twins = ("gfx12", "gfx9") if head == 128 else ()
        found |= {
            f"attention vec {head}": Real("flash_attn_ext_vec", one, fixed(HEAD=head)),
            f"attention tile {head}": Real("flash_attn_tile", many, fixed(HEAD=head, TOKENS=16)),
            f"attention mma {head}": Real("flash_attn_ext_f16", many, partial(tiled, head), twins),
        }
    found["triton attention"] = TritonAttention()
    found["pipelined_gemm"] = Real("pipelined_gemm", _gemm, fixed(ROWS=128), _MATRIX_UNITS, False)
    return found


KERNELS = _kernels()
