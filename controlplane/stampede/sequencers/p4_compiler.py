"""Compiles the programs in p4/, once for each version of the sources and of the compiler."""

import hashlib
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from stampede.programs import DATA, cache_directory
from stampede.sequencers.interface import SequencerError

SOURCES = DATA / "p4"


def compiled(program: str, compiler: str, *options: str) -> Path:
    """The directory in which `compiler` ran."""
    path = shutil.which(compiler)
    if path is None:
        raise SequencerError(f"{compiler} is not on PATH")
    inputs = hashlib.sha256(repr((program, options, Path(path).stat().st_mtime_ns)).encode())
    for source in sorted(SOURCES.rglob("*.p4")):
        inputs.update(source.read_bytes())
    directory = cache_directory() / "p4" / inputs.hexdigest()[:16]
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
            output = Path(scratch, "output")
            output.mkdir()
            _run([compiler, *options, str(SOURCES / program)], output)
            with suppress(OSError):  # Another process was faster.
                output.rename(directory)
    return directory


def _run(argv: list[str], directory: Path) -> None:
    result = subprocess.run(argv, cwd=directory, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        errors = [line for line in result.stderr.splitlines() if "error" in line]
        raise SequencerError(f"{argv[0]} failed: {errors[0] if errors else result.returncode}")
