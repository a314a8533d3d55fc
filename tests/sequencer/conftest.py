import os
from contextlib import ExitStack

import pytest
from sequencer.rig import RIGS

from stampede.sequencers import SequencerError, bmv2

pytest.register_assert_rewrite("sequencer.expectations")


def pytest_generate_tests(metafunc):
    if "rig" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("rigs")
        names = [name for name in RIGS if not marker or name.startswith(marker.args)]
        metafunc.parametrize("rig", names, indirect=True)


@pytest.fixture(scope="package")
def running_rigs():
    with ExitStack() as cleanup:
        yield {}, cleanup


@pytest.fixture
def rig(request, running_rigs, tmp_path_factory):
    """A sequencer that holds no group. Tests share it, because some take seconds to start."""
    if os.geteuid() != 0:
        pytest.skip(f"{request.param}: raw frames in a network namespace need root")
    if request.param == "bmv2":
        try:
            bmv2.check_installed()
        except SequencerError as missing:
            pytest.skip(str(missing))
    rigs, cleanup = running_rigs
    if request.param not in rigs:
        directory = tmp_path_factory.mktemp(request.param)
        rigs[request.param] = cleanup.enter_context(RIGS[request.param](directory))
    rigs[request.param].reset()
    return rigs[request.param]
