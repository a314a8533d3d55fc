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


def find_enclave_image() -> Path:
    try:
        return find_program("stampede-enclave.signed")
    except StampedeError:
        raise StampedeError(
            "--tee openenclave needs the Open Enclave SDK: install it in /opt/openenclave "
            "(https://github.com/openenclave/openenclave), then run `make clean all`"
        ) from None
