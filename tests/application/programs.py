"""The modules and programs that the tests of whole applications share."""

from tests.binaries import samples as s

UNSUPPORTED = "tcgen05.wait::ld.sync.aligned;"
MIXED = s.module(s.kernel("good"), s.kernel("_Z3badPf", UNSUPPORTED), target="90a")
COUNTER = ".visible .global .align 4 .u32 counter = 7;\n"
BUMP = "atom.global.add.u32 %r1, [counter], 1;"
COUNTING = s.module(COUNTER, s.kernel("first", BUMP), s.kernel("second", BUMP), s.kernel("third"))

_PROTOTYPE = ".func (.param .b32 result) next()"
CALLER = s.module(
    f".extern {_PROTOTYPE};\n",
    s.kernel("caller", "{ .param .b32 got; call.uni (got), next, (); ld.param.b32 %r1, [got]; }"),
)
CALLEE = s.module(
    COUNTER,
    f".visible {_PROTOTYPE} {{ .reg .b32 %r1; {BUMP} st.param.b32 [result], %r1; ret; }}\n",
    s.kernel("other", BUMP),
    target="75",
)


def container(text, target=80):
    return s.fatbin(s.machine_code(target), s.entry(text, target, s.ZSTD))


def application(count, prefix="k"):
    return s.library(*(container(s.ptx(f"{prefix}{number}")) for number in range(count)))


def relocatable(*texts):
    return s.elf({"__nv_relfatbin": b"".join(map(container, texts))})
