"""How to run bmv2, the P4 software switch, and how to reach it."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from stampede.sequencers.interface import SequencerError
from stampede.sequencers.p4_compiler import compiled
from stampede.sequencers.tables import Tables

COMPILER, SWITCH = "p4c-bm2-ss", "simple_switch_grpc"
NOTIFICATIONS = "--notifications-addr"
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
    """The P4Info and the switch's JSON."""
    check_installed()
    info, config = "p4info.txtpb", "v1model.json"
    directory = compiled("v1model.p4", COMPILER, "-o", config, "--p4runtime-files", info)
    return directory / info, directory / config


def command(socket: Path, interfaces: Sequence[str]) -> list[str]:
    """Runs an empty switch whose port N is `interfaces[N]`. The driver loads the program.

    `socket` must fit a Unix address, so give it relative to the switch's working directory. A bmv2
    built with Thrift also listens on TCP, and there its keys can be read: run it in a network
    namespace of its own.
    """
    pipeline()
    ports = [word for n, name in enumerate(interfaces) for word in ("-i", f"{n}@{name}")]
    options = ["--no-p4", "--log-level", "off"]
    usage = subprocess.run([SWITCH, "--help"], capture_output=True, text=True, check=False).stdout
    if NOTIFICATIONS in usage:  # Built with nanomsg, whose default socket all switches would share.
        options += [NOTIFICATIONS, f"ipc://{socket}.events"]
    return [*WITH_OWN_SYSFS, SWITCH, *ports, *options, "--", "--grpc-server-addr", f"unix:{socket}"]


def connect_tables(socket: Path) -> Tables:
    check_installed()
    from stampede.sequencers.p4runtime import P4RuntimeTables  # Optional, and slow to import.

    return P4RuntimeTables(socket, pipeline)
