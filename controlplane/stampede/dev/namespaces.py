"""Enters the network namespaces of a dev cluster's nodes, and finds what runs in them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stampede.dev.processes import Process, ProcessTable
from stampede.directory import ClusterDirectory
from stampede.errors import CLUSTER_DOWN, StampedeError
from stampede.files import read_json, write_json
from stampede_topologies.plan import Plan

NETWORK = "network"  # The process that holds the emulation.
MARK_VARIABLE = "STAMPEDE_NETWORK"


@dataclass(frozen=True)
class Network:
    version: Literal[1]
    plan: Plan
    namespaces: dict[str, str]  # As /proc names them, by node. Empty until they all exist.
    mark: str  # Different for each `dev up`.
    berths: dict[str, str]  # The plan's host for each replica. Ids rise for ever, so they differ.


def holder(node: str) -> str:
    return f"node-{node}"


def namespace_of(pid: int) -> str | None:
    try:
        return str(Path(f"/proc/{pid}/ns/net").readlink())
    except OSError:
        return None


def load_network(directory: ClusterDirectory) -> Network:
    try:
        return read_json(directory.network, Network)
    except FileNotFoundError:
        raise StampedeError(CLUSTER_DOWN) from None


def enter(directory: ClusterDirectory, node: str) -> list[str]:
    """What to put before a command to run it on `node`."""
    path = namespace_path(directory, node)
    return ["nsenter", f"--net={path}", "--"] if path else []


def namespace_path(directory: ClusterDirectory, node: str) -> Path | None:
    """None for a node that shares our own network."""
    shell = _shell_of(directory, node)
    return Path(f"/proc/{shell.pid}/ns/net") if shell else None


def _shell_of(directory: ClusterDirectory, node: str) -> Process | None:
    directory = directory if directory.is_dev else directory.issuer
    if not directory.is_dev:
        return None
    network = load_network(directory)
    plan, node = network.plan, network.berths.get(node, node)
    if plan.on_loopback or (plan.rdma and node in plan.hosts):
        return None
    shell = ProcessTable(directory).find(holder(node))
    if shell is None:
        raise StampedeError("the cluster's network is gone: `dev up` starts the cluster again")
    return shell


def record_client_network(directory: ClusterDirectory) -> None:
    """For host/command/client_site.cc, which enters it with no help from Python."""
    write_json(directory.client_network, _shell_of(directory, "client"), durable=False)


def inhabitants(network: Network, ours: Iterable[Process]) -> list[Process]:
    """All other processes on the cluster's nodes, such as those started from `dev shell`.

    The kernel reuses the name of a namespace that is gone. So a name counts only while a process
    of `ours` is in it, or for a process that has inherited this network's mark from a shell.
    """
    names = set(network.namespaces.values())
    held = {namespace_of(process.pid) for process in ours} & names
    mark = f"{MARK_VARIABLE}={network.mark}".encode()

    def is_inside(pid: int) -> bool:
        name = namespace_of(pid)
        return name in held or (name in names and mark in Path(f"/proc/{pid}/environ").read_bytes())

    found = []
    for entry in Path("/proc").glob("[0-9]*") if names else []:
        with suppress(OSError):
            # Identified first: if the pid changes hands during the check, this names nobody.
            process = Process.of(int(entry.name))
            if process.pid != os.getpid() and is_inside(process.pid):
                found.append(process)
    return found
