"""Compiles the P4 program for bmv2, and says how to run the switch."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from stampede.sequencers.interface import SequencerError
from stampede.sequencers.tables import Tables

SOURCES = Path(__file__).parents[3] / "p4"
COMPILER, SWITCH = "p4c-bm2-ss", "simple_switch_grpc"
INSTALL = {
    COMPILER: "p4c (https://github.com/p4lang/p4c)",
    SWITCH: "bmv2 with P4Runtime (https://github.com/p4lang/behavioral-model)",
}
# bmv2 watches its ports in /sys, which shows the namespace of whoever mounted it.
WITH_OWN_SYSFS = ["unshare", "--mount", "sh", "-c", 'mount -t sysfs sysfs /sys && exec "$@"', "sh"]


def check_installed() -> None:
    missing = [program for program in INSTALL if not shutil.which(program)]
    if missing:
        packages = " and ".join(INSTALL[program] for program in missing)
        raise SequencerError(f"bmv2 needs {' and '.join(missing)} on PATH: install {packages}")
    if not find_spec("finsy"):
        raise SequencerError(f"bmv2 needs a Python package: {sys.executable} -m pip install finsy")


def pipeline() -> tuple[Path, Path]:
    """The P4Info and the switch's JSON, compiled once for each version of the sources."""
    check_installed()
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.rglob("*.p4")))
    cache = Path(sys.prefix).parent / "p4"
    compiled = cache / hashlib.sha256(sources).hexdigest()[:16]
    if not compiled.exists():
        cache.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            output = Path(scratch, "output")
            output.mkdir()
            _compile(output)
            with suppress(OSError):  # Another process was faster.
                output.rename(compiled)
    return compiled / "p4info.txtpb", compiled / "v1model.json"


def command(socket: Path, interfaces: Sequence[str]) -> list[str]:
    """Runs an empty switch whose port N is `interfaces[N]`. The driver loads the program.

    `socket` must fit a Unix address, so give it relative to the switch's working directory. A bmv2
    built with Thrift also listens on TCP, and there its keys can be read: run it in a network
    namespace of its own.
    """
    pipeline()
    ports = [word for n, name in enumerate(interfaces) for word in ("-i", f"{n}@{name}")]
    options = ["--no-p4", "--log-level", "off", "--notifications-addr", f"ipc://{socket}.events"]
    return [*WITH_OWN_SYSFS, SWITCH, *ports, *options, "--", "--grpc-server-addr", f"unix:{socket}"]


def connect_tables(socket: Path) -> Tables:
    check_installed()
    from stampede.sequencers.p4runtime import P4RuntimeTables  # Optional, and slow to import.

    return P4RuntimeTables(socket, pipeline)


def _compile(output: Path) -> None:
    outputs = ["-o", "v1model.json", "--p4runtime-files", "p4info.txtpb"]
    argv = [COMPILER, str(SOURCES / "v1model.p4"), *outputs]
    result = subprocess.run(argv, cwd=output, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        errors = [line for line in result.stderr.splitlines() if "error" in line]
        raise SequencerError(f"{COMPILER} failed: {errors[0] if errors else result.returncode}")
