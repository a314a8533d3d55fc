"""Finds out how a cluster stands, by whatever way a directory has of asking."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from stampede import replicas
from stampede.directory import REPLICA_CONFIG, ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.files import read_json
from stampede.link.operator import ControlPlaneDown, call
from stampede.spec import ClusterSpec, load_spec
from stampede.state import State
from stampede.status import ClusterStatus, printable

ASK_SECONDS = 2


@dataclass(frozen=True)
class Glimpse:
    """What can be told without the control plane, which alone reaches every host."""

    spec: ClusterSpec | None
    findings: list[str]
    serving: bool | None = None  # None if it cannot be told from here.
    report: replicas.Report | None = None  # Of the replica on this machine.

    def lines(self) -> list[str]:
        verdict = {True: "Serving.", False: "Not serving, or out of reach from here."}
        headline = "Unknown from here." if self.serving is None else verdict[self.serving]
        return [headline, *self.findings]

    def as_json(self) -> dict[str, Any]:
        report = self.report if self.report and self.report.view.round else None
        return {
            "serving": self.serving,
            "leader": report and replica_name(report.view.leader),
            "view": report and report.view.round,
            "epoch": report and report.epoch,
            "path": report and ("sequenced" if report.epoch else "host-only"),
            "tee": self.spec and self.spec.tee,
            "dev": self.spec and self.spec.dev,
            "findings": self.findings,
        }


def members_spec(directory: ClusterDirectory) -> ClusterSpec:
    """The spec without the places of replicas that have yet to join, or have left."""
    spec = load_spec(directory)
    with State(directory) as state:
        members = state.hosts()
    return replace(spec, replicas=tuple(each for each in spec.replicas if each.id in members))


def cluster_status(directory: ClusterDirectory) -> ClusterStatus:
    """Of a dev cluster, or through the control plane. Raises ControlPlaneDown."""
    if directory.is_dev:
        from stampede.dev.cluster import DevCluster

        return DevCluster(directory).status()
    connected = call(directory, "hosts.connected", seconds=ASK_SECONDS)
    spec = members_spec(directory)
    parts = {name: "running" if name in connected else "unreachable" for name in spec.host_names}
    reports = replicas.poll(directory, [replica.id for replica in spec.replicas], ASK_SECONDS)
    return ClusterStatus(spec, reports, {"controlplane": "running"} | parts)


def status_if_known(directory: ClusterDirectory) -> ClusterStatus | None:
    with suppress(ControlPlaneDown):
        if directory.state.exists():
            return cluster_status(directory)
    return None


def survey(directory: ClusterDirectory) -> ClusterStatus | Glimpse:
    if (directory.path / REPLICA_CONFIG).exists():
        return _from_replica(directory)
    if not directory.is_dev and not directory.state.exists():
        return _from_client(directory, "Only the control plane's bundle shows each part.")
    try:
        return cluster_status(directory)
    except ControlPlaneDown as error:
        return _from_client(directory, f"Only the control plane reaches every host, and {error}.")


@dataclass(frozen=True)
class _ReplicaConfig:
    replica: int
    control_socket: str


def _from_replica(directory: ClusterDirectory) -> Glimpse:
    spec = load_spec(directory)
    config = read_json(directory.path / REPLICA_CONFIG, _ReplicaConfig)
    name, socket = replica_name(config.replica), directory.path / config.control_socket
    answers = replicas.ask_sockets({config.replica: socket}, "status", ASK_SECONDS)
    report = replicas.read_reports(answers).get(config.replica)
    if report is None:
        return Glimpse(spec, [f"{name} does not answer on this machine."])
    finding = f"{name}, on this machine, is {printable(report.role)}"
    if report.view.round:
        finding += f" in view {report.view.round} of {replica_name(report.view.leader)}"
    if report.problem:
        finding += f": {printable(report.problem)}"
    return Glimpse(spec, [f"{finding}."], report.serving or None, report)


def _from_client(directory: ClusterDirectory, why: str) -> Glimpse:
    from stampede.client import Client, PermissionDeniedError  # asyncio is slow to import.

    spec = load_spec(directory) if directory.spec.exists() else None
    if not directory.client_config.exists():
        return Glimpse(
            spec, [why, "`status` on a client's bundle tells whether the cluster serves."]
        )
    try:
        # A key that is outside our prefixes gets an answer too.
        with (
            Client(directory.client_config, timeout=ASK_SECONDS) as client,
            suppress(PermissionDeniedError),
        ):
            client.get("status probe")
    except StampedeError as error:
        return Glimpse(spec, [f"A read failed: {printable(str(error))}.", why], serving=False)
    return Glimpse(spec, ["The cluster answered a read.", why], serving=True)
