"""Statically linked runtimes are redirected to the stub as they are loaded."""

from tests.runtime_stub.building import built


def test_a_static_runtime_is_redirected(machine, nvidia_output):
    done = machine.run(built("static_runtime"))
    assert done.stdout == nvidia_output["shared_user"]
