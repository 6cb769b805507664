"""For `make huge-grid`: over 2^32 threads take minutes in the simulator."""

from tests.runtime_stub.building import built


def test_a_grid_in_slices_prints_what_it_did_on_an_h200(machine):
    done = machine.run(built("huge_grid"), PTXC_SIM_ARCH="gfx942", PTXC_SIM_STEPS=10**11)
    assert done.stdout == "cudaGetLastError() = 0\n15000040 5094305 1\n", done.stderr
