"""For each workaround, kernels that LLVM gets wrong without it. Expected values are NumPy's."""

import numpy as np

from tests.conformance.cases import Arg, Case
from tests.passes.running import source
from tests.toolchain.tangles import tangle

THREADS = 256
_WORDS = np.random.default_rng(1).integers(0, 2**32, (THREADS, 4), "u4")
_START = """
    .reg .b32 %w, %x, %y, %z; .reg .b16 %h<5>; .reg .b64 %d, %e;
    mov.u32 %t, %tid.x; ld.param.u64 %c, [given]; mad.wide.u32 %a, %t, 16, %c;
    ld.global.v4.u32 {%w, %x, %y, %z}, [%a];
"""
W, X, Y, Z = _WORDS.T.astype("u8")
BYTES = _WORDS.view("u1").T


def case(name, body, expected, given=_WORDS):
    """`body` has the thread's four words in %w to %z, and leaves its result in %h, %r or %d."""
    size = expected.itemsize
    result = {1: "%h", 2: "%h", 4: "%r", 8: "%d"}[size]
    end = f"ld.param.u64 %b, [out]; mad.wide.u32 %b, %t, {size}, %b;"
    end += f"st.global.b{8 * size} [%b], {result}; ret;"
    ptx = source(_START + body + end, parameters=".param .u64 given, .param .u64 out")
    element = f"{'f' if expected.dtype.kind == 'f' else 'u'}{8 * size}"
    out = Arg(True, bytes(expected.nbytes), element, expected.tobytes())
    return Case(
        name, "", ptx, "k", (1, 1, 1), (THREADS, 1, 1), 0, (Arg(True, given.tobytes()), out)
    )


def _loads(*places):
    return "".join(f"ld.global.u8 %h{k}, [%a+{at}];" for k, at in enumerate(places))


def _products(x, y, type):
    return (
        (x.astype("u4").view(type).astype("i8") * y.astype("u4").view(type)).reshape(-1, 4).sum(1)
    )


_SUM = (W + X) % 2**32
FAULTS = {
    "narrow_division": lambda: [
        case(
            "24 bits by 3",
            "shr.u32 %w, %w, 8; and.b32 %x, %x, 7; add.u32 %x, %x, 1; rem.u32 %r, %w, %x;",
            ((W >> 8) % ((X & 7) + 1)).astype("u4"),
        ),
        case(
            "24 bits of 64 by 7",
            "mov.b64 %d, {%w, %x}; shr.u64 %d, %d, 40; rem.u64 %d, %d, 7;",
            (X >> 8) % 7,
        ),
    ],
    "mul24_add64": lambda: [
        case(
            "masked factors",
            "and.b32 %w, %w, 0xffff; and.b32 %x, %x, 0xffffff; mov.b64 %d, {%y, %z};"
            "mad.wide.u32 %d, %w, %x, %d;",
            (W & 0xFFFF) * (X & 0xFFFFFF) + (Y | Z << 32),
        )
    ],
    "carry_after_add": lambda: [
        case(
            "a chain",
            "add.u32 %w, %w, %x; add.cc.u32 %y, %y, %z; addc.cc.u32 %w, %w, 0; addc.u32 %x, 0, 0;"
            "mov.b64 %d, {%w, %x};",
            _SUM + (Y + Z >> 32),
        ),
        case(
            "a comparison of 64 bits",
            "add.u32 %w, %w, %x; mov.b64 %e, {%y, %w}; cvt.u64.u32 %d, %z; add.u64 %d, %e, %d;"
            "setp.lt.u64 %p, %d, %e; selp.b64 %d, 5, %d, %p;",
            np.where((Y | _SUM << 32) + Z < (Y | _SUM << 32), 5, (Y | _SUM << 32) + Z),
        ),
    ],
    "byte_dot": lambda: [
        case(
            "three factors and a product",
            _loads(1, 4, 5, 7, 2) + "mul.lo.s16 %h, %h1, %h2; mov.b16 %h1, %h;"
            "mul.lo.s16 %h, %h1, %h0; mad.lo.s16 %h, %h3, %h4, %h;",
            BYTES[1] * BYTES[4] * BYTES[5] + BYTES[7] * BYTES[2],
        )
    ],
    "sign_bytes": lambda: [
        case(
            "a sign under another byte",
            "shr.s32 %w, %w, 8; shl.b32 %x, %x, 24; or.b32 %r, %w, %x;",
            (W.astype("i4") >> 8).view("u4") | (X << 24).astype("u4"),
        )
    ],
    "free_values": lambda: [tangle(16)],
}

# What a guard rewrites though LLVM would have had it right.
REWRITTEN = [
    *map(tangle, range(6)),
    case(
        "both kinds of dot product",
        "dp4a.u32.u32 %r, %w, %x, %y; dp4a.s32.s32 %r, %y, %z, %r;",
        (_products(W, X, "u1") + Y.astype("i8") + _products(Y, Z, "i1")).astype("u4"),
    ),
    case(
        "the unsigned dot product",
        "dp4a.u32.u32 %r, %w, %x, %y;",
        (_products(W, X, "u1") + Y.astype("i8")).astype("u4"),
    ),
]
