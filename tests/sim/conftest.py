import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    """The CMake tree that holds stampede-sim and test-sim."""
    default = Path(__file__).resolve().parents[2] / "build" / "bin"
    return Path(os.environ.get("STAMPEDE_BIN", default)).parent
