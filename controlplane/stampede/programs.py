"""Finds the programs and data that come with the package, installed or in a checkout."""

import os
import sys
from pathlib import Path

from stampede.errors import StampedeError

NATIVE = Path(__file__).with_name("native")  # Only a wheel has it.
INSTALLED = NATIVE.is_dir()
PROGRAMS = NATIVE / "bin" if INSTALLED else Path(sys.prefix).parent / "bin"
DATA = NATIVE / "share" / "stampede" if INSTALLED else Path(__file__).parents[2]
REBUILD = "install the package again" if INSTALLED else "run `make clean all`"


def find_program(name: str) -> Path:
    """Looks in the directories of $STAMPEDE_BIN, then among our own."""
    chosen = [Path(entry) for entry in os.environ.get("STAMPEDE_BIN", "").split(":") if entry]
    for directory in [*chosen, PROGRAMS]:
        if (directory / name).is_file():
            return (directory / name).absolute()
    if INSTALLED:
        raise StampedeError(f"{name} is missing from {PROGRAMS}: {REBUILD}")
    raise StampedeError(f"{name} is not built: run `make`")


def find_enclave_image() -> Path:
    try:
        return find_program("stampede-enclave.signed")
    except StampedeError:
        raise StampedeError(
            "--tee openenclave needs the Open Enclave SDK: install it in /opt/openenclave "
            f"(https://github.com/openenclave/openenclave), then {REBUILD}"
        ) from None


def cache_directory() -> Path:
    """For what can be made again. It may not exist yet."""
    if not INSTALLED:
        return Path(sys.prefix).parent
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stampede"
