"""Runs the control plane: joins its logic to the link that hosts and the operator dial."""

import fcntl
import logging
import os
import signal
import threading
from collections.abc import Iterable
from typing import Any, NoReturn

from stampede import logs, metrics
from stampede.daemon.plane import ControlPlane
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.link.certificates import Identity
from stampede.link.hosts import LinkedHosts
from stampede.link.server import Duties, LinkServer
from stampede.sequencers.remote import RemoteSequencer
from stampede.spec import load_spec
from stampede.state import State

log = logging.getLogger(__name__)


def serve(directory: ClusterDirectory) -> NoReturn:
    if not directory.server_credential.exists():
        raise StampedeError(f"{directory.path} does not hold the control plane's bundle")
    spec = load_spec(directory)
    with State(directory):  # Damage is named now, and not at the first caller.
        _take_lock(directory)
    logs.start("controlplane")
    threading.excepthook = _stop_on_crash
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    hosts = LinkedHosts()

    def ask(replicas: Iterable[int], request: str, seconds: float) -> dict[int, bytes]:
        ids = {replica_name(id): id for id in replicas}
        return {ids[name]: answer for name, answer in hosts.ask(ids, request, seconds).items()}

    plane = ControlPlane(directory, ask, lambda name: RemoteSequencer(hosts.ask, name))

    def enrolled(who: Identity) -> bool:
        if who.role == "replica":
            return plane.enrolled(who.replica, who.key)
        sequencers = load_spec(directory).sequencers
        return any((each.name, each.host_key) == (who.name, who.key.hex()) for each in sequencers)

    def operate(name: str, arguments: dict[str, Any]) -> object:
        match name:
            case "hosts.ask":
                answers = hosts.ask(**arguments)
                return {host: it.decode(errors="replace") for host, it in answers.items()}
            case "hosts.connected":
                return sorted(hosts.connected())
            case "hosts.hang_up":
                hosts.hang_up(arguments["name"])
                return None
        return plane.operate(name, arguments)

    duties = Duties(enrolled, plane.attest, plane.record_refusal, operate)
    server = LinkServer(directory, spec.controlplane.listen, hosts, duties)
    metrics.serve_controlplane(spec.controlplane.metrics, lambda: plane.operate("progress", {}))
    plane.start()
    log.info("serving group %d", spec.group)
    server.serve_forever()


def _take_lock(directory: ClusterDirectory) -> None:
    """For the life of the process."""
    try:
        fcntl.flock(os.open(directory.controlplane, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StampedeError("this cluster's control plane is running already") from None


def _stop_on_crash(crash: threading.ExceptHookArgs) -> None:
    """A control plane that has lost one of its duties must not look alive."""
    log.critical("%s", crash.exc_value, exc_info=crash.exc_value)
    os._exit(1)
