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
from stampede.files import read_json
from stampede_topologies.plan import Plan

NETWORK = "network"  # The process that holds the emulation.


@dataclass(frozen=True)
class Network:
    version: Literal[1]
    plan: Plan
    namespaces: dict[str, str]  # As /proc names them, by node. Empty until they all exist.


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
    if load_network(directory).plan.on_loopback:
        return []
    shell = ProcessTable(directory).find(holder(node))
    if shell is None:
        raise StampedeError("the cluster's network is gone: `dev up` starts the cluster again")
    return ["nsenter", f"--net=/proc/{shell.pid}/ns/net", "--"]


def inhabitants(network: Network, ours: Iterable[Process]) -> list[Process]:
    """All other processes on the cluster's nodes, such as those started from `dev shell`.

    The kernel reuses the name of a namespace that is gone, so a name counts only while a process
    of `ours` is in it.
    """
    held = {namespace_of(process.pid) for process in ours} & set(network.namespaces.values())
    pids = [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]
    found = []
    for pid in pids if held else []:
        if pid != os.getpid() and namespace_of(pid) in held:
            with suppress(OSError):
                process = Process.of(pid)
                if namespace_of(pid) in held:  # The pid may have changed hands since we looked.
                    found.append(process)
    return found
