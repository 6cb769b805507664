"""PTX that takes an address of each space by a roundabout route, or reuses its register."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import product

from tests.conformance.cases import Arg, Case
from tests.conformance.generator.values import given, judged

_THREADS = 64
_WORDS = ", ".join(str(11 * n) for n in range(1, 9))
_MODULE = f"""\
.version 8.0
.target sm_80
.address_size 64
.const .align 16 .b32 before[3] = {{1, 2, 3}};
.const .align 16 .b32 in_const[8] = {{{_WORDS}}};
.global .align 16 .b32 in_global[8] = {{{_WORDS.replace("1", "9")}}};
.func (.reg .b32 %r) same32(.reg .b32 %x) {{ mov.b32 %r, %x; ret; }}
.func (.reg .b64 %r) same64(.reg .b64 %x) {{ mov.b64 %r, %x; ret; }}
.visible .entry k(.param .u64 in, .param .u64 out, .param .align 16 .b8 in_param[32]) {{
.shared .align 16 .b32 in_shared[8];
.shared .align 8 .b64 slots[{_THREADS}];
.local .align 16 .b32 in_local[8];
.local .align 8 .b64 slot;
.reg .pred %p, %yes;
.reg .b32 %t, %v, %w, %n, %zero, %lo, %hi, %a32, %b32, %x32, %y32;
.reg .b64 %in, %out, %at, %a64, %b64, %x64, %y64;
.reg .f32 %f32;
.reg .f64 %f64;
mov.u32 %t, %tid.x; ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
mad.wide.u32 %at, %t, 4, %in; ld.global.u32 %v, [%at];
mad.wide.u32 %out, %t, 16, %out; ld.global.u32 %zero, [%out]; setp.eq.u32 %yes, %zero, 0;
add.u32 %w, %v, 1; st.local.v4.u32 [in_local], {{%v, %w, %t, 7}};
st.local.v4.u32 [in_local+16], {{%w, 5, %v, %t}};
setp.lt.u32 %p, %t, 8; mov.u32 %n, in_shared; mad.lo.u32 %n, %t, 4, %n; @%p st.shared.u32 [%n], %v;
bar.sync 0;
ld.const.u32 %w, [before+8]; st.global.u32 [%out+4], %w;
BODY
ret;
}}
"""
# Each leaves the address in %a as it was. %b holds an address in another space, %x and %y are
# free, and # stands for the width.
_ROUTES = {
    "copied": "mov.b# %x#, %a#; mov.b# %y#, %x#; mov.b# %a#, %y#;",
    "inverted twice": "not.b# %x#, %a#; add.s# %x#, %x#, 12; not.b# %a#, %x#; add.s# %a#, %a#, 12;",
    "negated twice": "neg.s# %x#, %a#; sub.s# %x#, %x#, 4; sub.s# %a#, -4, %x#;",
    "from another by its complement": "not.b# %x#, %b#; add.s# %x#, %x#, %a#; "
    "add.s# %y#, %b#, 1; add.s# %a#, %y#, %x#;",
    "from another by a product": "mad.lo.s# %x#, %b#, -1, %a#; mad.lo.s# %a#, %x#, 1, %b#;",
    "from another by xor -1": "xor.b# %x#, %b#, -1; add.s# %x#, %a#, %x#; add.s# %a#, %b#, %x#; "
    "add.s# %a#, %a#, 1;",
    "from another by a stored distance": "sub.s# %x#, %a#, %b#; st.volatile.global.b# [%out+8], "
    "%x#; ld.volatile.global.b# %y#, [%out+8]; st.global.u64 [%out+8], 0; add.s# %a#, %b#, %y#;",
    "from another by a returned distance": "sub.s# %x#, %a#, %b#; call (%y#), same#, (%x#); "
    "add.s# %a#, %b#, %y#;",
    "from a sum with another": "add.s# %x#, %a#, %b#; sub.s# %a#, %x#, %b#;",
    "linked by xor": "xor.b# %x#, %a#, %b#; st.local.b# [slot], %x#; ld.local.b# %y#, [slot]; "
    "xor.b# %a#, %b#, %y#;",
    "selected": "selp.b# %a#, %a#, %b#, %yes;",
    "selected by a mask": "selp.b# %x#, -1, 0, %yes; sub.s# %y#, %a#, %b#; and.b# %y#, %y#, %x#; "
    "add.s# %a#, %b#, %y#;",
    "copied under a guard": "mov.b# %x#, %b#; @%yes mov.b# %x#, %a#; mov.b# %a#, %x#;",
    "swapped in a loop": "add.u32 %n, %zero, 4; SWAP: mov.b# %x#, %a#; mov.b# %a#, %b#; "
    "mov.b# %b#, %x#; sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p bra SWAP;",
    "tagged": "or.b# %x#, %a#, 3; call (%y#), same#, (%x#); and.b# %a#, %y#, -4;",
    "shifted": "shr.u# %x#, %a#, 2; shl.b# %a#, %x#, 2;",
    "clamped": "add.s# %x#, %a#, 64; min.u# %y#, %a#, %x#; max.u# %a#, %y#, %a#;",
    "through shared memory": "mov.u32 %n, slots; mad.lo.u32 %n, %t, 8, %n; "
    "st.shared.b# [%n], %a#; atom.shared.exch.b# %a#, [%n], %b#;",
    "through a float register": "mov.b# %f#, %a#; selp.f# %f#, %f#, %f#, %yes; mov.b# %a#, %f#;",
    "through a call": "call (%x#), same#, (%a#); mov.b# %a#, %x#;",
    "in a register that held a number": "cvt.u#.u32 %x#, %v; st.global.b# [%out+8], %x#; "
    "mov.b# %x#, %a#; mov.b# %a#, %x#; mul.lo.s# %x#, %b#, 0;",
}
_BY_WIDTH = {
    32: {
        "widened and narrowed": "cvt.u64.u32 %x64, %a32; mov.b64 %y64, %x64; "
        "cvt.u32.u64 %a32, %y64;",
        "shuffled": "and.b32 %n, %t, 31; shfl.sync.idx.b32 %a32, %a32, %n, 31, -1;",
    },
    64: {
        "in halves": "mov.b64 {%lo, %hi}, %a64; add.cc.u32 %lo, %lo, %zero; "
        "addc.u32 %hi, %hi, 0; mov.b64 %a64, {%lo, %hi};",
        "shuffled": "mov.b64 {%lo, %hi}, %a64; and.b32 %n, %t, 31; "
        "shfl.sync.idx.b32 %lo, %lo, %n, 31, -1; mov.b64 %a64, {%lo, %hi};",
    },
}
# How an address is held, and how it is then used.
_FORMS = ("32 bits", "32 bits, widened", "32 bits, made generic", "64 bits", "generic", "ungeneric")
_SPACES = ("shared", "local", "const", "param", "global")

_REUSES = {
    "later a number": ("", "cvt.u#.u32 %a#, %n; mul.lo.u# %a#, %a#, 3; cvt.u32.u# %n, %a#;"),
    "earlier a number": ("cvt.u#.u32 %a#, %v; st.global.b# [%out+8], %a#;", ""),
    "later another address": ("", "mov.u# %a#, in_const; ld.const.u32 %v, [%a#+4];"),
    "whose base is later a number": ("", "cvt.u#.u32 %b#, %n; shl.b# %b#, %b#, 1; "
                                     "cvt.u32.u# %n, %b#;"),
    "in both at once": ("mov.b# %a#, 5; mov.b# %b#, 6; @!%yes bra WALK;", "mov.b# %a#, 0;"),
}  # fmt: skip
_STILL_INSIDE = (
    "setp.ge.u# %p, %a#, %b#; @%p bra WALK;",
    "setp.ls.u# %p, %b#, %a#; @%p bra WALK;",
    "setp.lt.u# %p, %a#, %b#; @!%p bra WALK;",
    "mov.b# %x#, %a#; add.u# %y#, %b#, -1; setp.gt.u# %p, %x#, %y#; @%p bra WALK;",
    "selp.b# %x#, %a#, %b#, %yes; setp.hs.u# %p, %x#, %b#; @%p bra WALK;",
)


def _address(register: str, space: str, generic: bool) -> str:
    return f"{f'cvta.{space}' if generic else 'mov'}.u# {register}, in_{space};"


def _routed(space: str, form: str, route: str, other: str) -> str:
    bits, generic = 32 if form.startswith("32") else 64, form in ("generic", "ungeneric")
    access = {
        "32 bits": f"ld.{space}.u32 %w, [%a32+4];",
        "32 bits, widened": f"cvt.u64.u32 %x64, %a32; mov.u64 %at, %x64; "
        f"ld.{space}.u32 %w, [%at+4];",
        "32 bits, made generic": f"cvt.u64.u32 %x64, %a32; mov.u64 %y64, %x64; "
        f"cvta.{space}.u64 %at, %y64; ld.u32 %w, [%at+4];",
        "64 bits": f"ld.{space}.u32 %w, [%a64+4];",
        "generic": "ld.u32 %w, [%a64+4];",
        "ungeneric": f"cvta.to.{space}.u64 %at, %a64; ld.{space}.u32 %w, [%at+4];",
    }[form]
    steps = [
        _address("%a#", space, generic),
        _address("%b#", other, generic),
        f"rem.u32 %n, %v, 7; mad.{'wide' if bits == 64 else 'lo'}.u32 %a#, %n, 4, %a#;",
        route,
        access,
        "st.global.u32 [%out], %w;",
    ]
    return "\n".join(steps).replace("#", str(bits))


def _walked(space: str, bits: int, generic: bool, reuse: tuple[str, str], test: str) -> str:
    """A pointer walks down past the start of its array, which on AMD may be at address zero."""
    steps = [
        "mov.u32 %n, 0;",
        reuse[0],
        _address("%b#", space, generic),
        f"and.b32 %w, %v, 7; mad.{'wide' if bits == 64 else 'lo'}.u32 %a#, %w, 4, %b#;",
        f"WALK: ld{'' if generic else f'.{space}'}.u32 %w, [%a#]; mad.lo.u32 %n, %n, 3, %w;",
        "sub.u# %a#, %a#, 12;",
        test,
        reuse[1],
        "add.u32 %n, %n, %v; st.global.u32 [%out], %n;",
    ]
    return "\n".join(steps).replace("#", str(bits))


def _bodies(rng: random.Random) -> Iterator[tuple[str, str]]:
    for space, form in product(_SPACES, _FORMS):
        narrow = form.startswith("32")
        if narrow and space == "global":
            continue
        routes = _ROUTES | _BY_WIDTH[32 if narrow else 64]
        others = [each for each in _SPACES if each != space and not (narrow and each == "global")]
        for name in dict.fromkeys(["copied", *rng.sample(list(routes), 8)]):
            other = rng.choice(others)
            yield f"{space}, {form}, {name} ({other})", _routed(space, form, routes[name], other)
    widths = {"32 bits": (32, False), "64 bits": (64, False), "generic": (64, True)}
    for space, width, reuse in product(_SPACES[:3], widths, _REUSES):
        if space != "const" or width == "generic":  # nothing keeps a constant off address zero
            body = _walked(space, *widths[width], _REUSES[reuse], rng.choice(_STILL_INSIDE))
            yield f"{space}, {width}, walks down in a register {reuse}", body


def cases(seed: int) -> Iterator[Case]:
    rng = random.Random(seed)
    args = (
        given("u32:any", _THREADS, seed),
        judged("u32", 4 * _THREADS),
        Arg(False, rng.randbytes(32)),
    )
    for name, body in _bodies(rng):
        ptx = _MODULE.replace("BODY", body).replace("; ", ";\n")
        yield Case(f"route: {name}", "routes", ptx, "k", (1, 1, 1), (_THREADS, 1, 1), 0, args)
