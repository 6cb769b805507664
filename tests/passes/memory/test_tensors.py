import pytest

import ptxc
from ptxc.passes.memory.tensors import align_swizzled_memory
from ptxc.passes.schedule.cooperative import schedule_cooperatively
from ptxc.passes.traversal import instructions
from tests.passes.running import after, source

COPY = "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%a, {%r}], [%s];"
FIRST = "mov.u32 %t, %tid.x; setp.eq.u32 %p, %t, 0;"


@pytest.mark.parametrize(("copy", "aligns"), [(COPY, [1024, 256, 8, 1024]), ("", [4, 4, 8, 16])])
def test_arrays_start_with_the_swizzle_where_that_takes_no_padding(copy, aligns):
    before = ".extern .shared .align 16 .b8 dynamic[];"
    body = ".shared .b32 big[2048], small[192]; .shared .b64 word;"
    body += "".join(f"mov.u32 %s, {name};" for name in ("big", "small", "word", "dynamic"))
    kernel = after(align_swizzled_memory, body + copy, before=before)
    assert [op.operands[1].align for op in list(instructions(kernel))[1:5]] == aligns


def test_a_copy_by_one_lane_gets_the_schedule_so_that_its_wave_can_help():
    guarded = after(schedule_cooperatively, f"{FIRST} @%p {COPY}")
    assert (guarded.cooperative, len(guarded.blocks)) == ("", 2)
    alone = after(schedule_cooperatively, f"{FIRST} @!%p bra END; {COPY} {COPY} END: ret;")
    assert alone.cooperative.startswith("a tensor copy that a lane would do alone")
    assert [op.opcode.name for op in instructions(alone)].count("box") == 1


@pytest.mark.parametrize("change", ["elemtype 13", "swizzle_mode 4", "swizzle_atomicity 1"])
def test_what_only_later_gpus_put_in_a_map_is_refused(change):
    field, value = change.split()
    body = f"tensormap.replace.tile.{field}.global.b1024.b32 [%a], {value};"
    with pytest.raises(ptxc.PtxError, match=rf"(?s):\d+:\d+: .*value {value} of \.{field} is not"):
        ptxc.compile(source(body), "gfx1100", jobs=1, cache=False)
