import pytest

from ptxc import passes

NAMES = [step.name for step in passes.PIPELINE]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("release_allocas_on_return", "inline_waiting_functions"),
        ("absorb_waiting_functions", "convert_to_ssa"),
        ("convert_to_ssa", "insert_address_space_casts"),
        ("join_barriers", "schedule_cooperatively"),
        ("schedule_cooperatively", "use_matrix_units"),
        ("join_fallbacks", "choose_denormal_mode"),
    ],
)
def test_a_pass_that_is_moved_before_one_that_it_needs_is_noticed(earlier, later):
    pipeline = list(passes.PIPELINE)
    pipeline.insert(NAMES.index(earlier), pipeline.pop(NAMES.index(later)))
    with pytest.raises(AssertionError, match="needs"):
        passes.check_order(pipeline)
