import pytest

from tests.simulator.gpu import TARGETS, Gpu


@pytest.fixture(scope="session")
def all_gpus(tmp_path_factory):
    return Gpu(tmp_path_factory.mktemp("simulator"))


@pytest.fixture
def gpu(all_gpus):
    """The simulator, with its gfx1100 selected."""
    all_gpus.select("gfx1100")
    return all_gpus


@pytest.fixture(params=TARGETS)
def target(request, gpu):
    """Each target in turn, selected in `gpu`."""
    gpu.select(request.param)
    return request.param
