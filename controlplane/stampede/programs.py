"""Finds the programs that `make` builds."""

import os
import sys
from pathlib import Path

from stampede.errors import StampedeError


def find_program(name: str) -> Path:
    """Looks in the directories of $STAMPEDE_BIN, then in the `bin` beside our virtualenv."""
    chosen = [Path(entry) for entry in os.environ.get("STAMPEDE_BIN", "").split(":") if entry]
    for directory in [*chosen, Path(sys.prefix).parent / "bin"]:
        if (directory / name).is_file():
            return (directory / name).absolute()
    raise StampedeError(f"{name} is not built: run `make`")
