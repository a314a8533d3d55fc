"""Runs the control plane of the cluster in the directory given: `python -m stampede.daemon DIR`."""

import fcntl
import json
import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from stampede import attestation, replicas
from stampede.daemon.plane import ControlPlane
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.sequencers import connect
from stampede.spec import load_spec
from stampede.unix_socket import read_line, short_path

HANDSHAKE_SECONDS = 30

log = logging.getLogger(__name__)


def attest(plane: ControlPlane, connection: socket.socket) -> None:
    deadline = time.monotonic() + HANDSHAKE_SECONDS

    def send(message: object) -> None:
        connection.sendall(json.dumps(message).encode() + b"\n")

    def receive() -> Any:
        try:
            return json.loads(read_line(connection, attestation.MAX_MESSAGE_BYTES, deadline))
        except (ValueError, RecursionError):
            raise attestation.Refused("its message is not JSON") from None

    with connection:
        try:
            connection.settimeout(HANDSHAKE_SECONDS)
            if connection.recv(1, socket.MSG_PEEK):  # Else someone only checked that we listen.
                plane.attest(send, receive)
        except attestation.Refused as refusal:
            log.warning("refused a replica: %s", refusal)
            with suppress(OSError):
                send({"error": str(refusal)})
        except (OSError, StampedeError) as error:
            log.warning("a handshake broke off: %s", error)  # The replica starts over.
        except Exception:
            log.exception("a handshake failed")  # No host's message may stop the process.


def serve(directory: ClusterDirectory) -> None:
    spec = load_spec(directory)
    try:
        fcntl.flock(os.open(directory.controlplane, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StampedeError("this cluster's control plane is running already") from None
    drivers = {each.name: connect(each.kind, each.endpoint) for each in spec.sequencers}
    plane = ControlPlane(directory, partial(replicas.ask, directory), drivers.__getitem__)
    listener = socket.socket(socket.AF_UNIX)
    directory.link_socket.unlink(missing_ok=True)
    with short_path(directory.link_socket) as address:
        listener.bind(address)
    listener.listen()
    plane.start()
    log.info("serving group %d", spec.group)
    while True:
        threading.Thread(target=attest, args=(plane, listener.accept()[0]), daemon=True).start()


def stop_on_crash(crash: threading.ExceptHookArgs) -> None:
    """A control plane that has lost one of its duties must not look alive."""
    log.critical("%s", crash.exc_value, exc_info=crash.exc_value)
    os._exit(1)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    threading.excepthook = stop_on_crash
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        serve(ClusterDirectory(Path(sys.argv[1])))
    except (StampedeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
