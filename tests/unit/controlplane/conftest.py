import pytest

from stampede.directory import ClusterDirectory
from stampede.spec import Replication
from stampede.state import State


@pytest.fixture
def directory(tmp_path):
    directory = ClusterDirectory(tmp_path)
    State.create(
        directory, Replication(1, 1), {replica: bytes([replica]) * 32 for replica in range(3)}
    )
    return directory


@pytest.fixture
def state(directory):
    with State(directory) as state:
        yield state
