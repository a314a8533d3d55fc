"""What `dev up` is asked for, and what that comes to on this machine."""

import importlib.util
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from stampede.errors import StampedeError
from stampede.sequencers import bmv2
from stampede.spec import (
    Durability,
    Replication,
    Schedule,
    Tee,
    Transport,
    crash_bound,
)
from stampede_topologies.soft_roce import has_soft_roce

SequencerKind = Literal["xdp", "bmv2", "software", "none"]
Topology = Literal["star", "one-nic", "leaf-spine", "loopback"]

CAP_NET_ADMIN = 12
CAP_SYS_ADMIN = 21  # Covers namespaces and BPF.
NETWORK_TOOLS = {
    "mnexec": "mininet",
    "ip": "iproute2",
    "ethtool": "ethtool",
    "sysctl": "procps",
    "nsenter": "util-linux",
}


@dataclass(frozen=True)
class DevOptions:
    """None leaves the choice to us."""

    version: Literal[1] = 1
    replicas: int = 3
    max_rolled_back: int | None = None
    durability: Durability = "disk"
    early_acks: int = 0
    sync_schedule: Schedule = "round-robin"
    tee: Tee = "simulated"
    sequencer: SequencerKind | None = None
    topology: Topology | None = None
    transport: Transport = "udp"
    loss: float = 0
    delay: int = 0
    etcd_port: int = 0
    protocol: str = "ordered"
    rotate_every: str | None = None

    def updated(self, given: dict[str, Any]) -> "DevOptions":
        options = replace(self, **given)
        if "sync_schedule" in given and not options.early_acks:
            raise StampedeError("--sync-schedule has no effect without --early-acks")
        options.replication()  # Refuses what makes no sense.
        return options

    @property
    def impaired(self) -> bool:
        return self.loss > 0 or self.delay > 0

    def replication(self) -> Replication:
        bound = self.max_rolled_back
        if bound is None and self.replicas % 2 == 0:
            raise StampedeError(
                f"{self.replicas} replicas survive no more crashes than {self.replicas - 1}: use "
                f"an odd number, or spend the extra one with --max-rolled-back {self.replicas // 2}"
            )
        if bound is not None and self.durability == "memory":
            raise StampedeError("--max-rolled-back is about disks: --durability memory has none")
        if self.early_acks and self.durability == "memory":
            raise StampedeError("--early-acks is about disks: --durability memory has none")
        bound = self.replicas // 2 if bound is None else bound
        if self.early_acks > bound:
            raise StampedeError(
                f"--early-acks {self.early_acks} is more than the rollback bound, M={bound}, "
                "that it is taken out of"
            )
        crashed = crash_bound(self.replicas, bound)
        return Replication(crashed, bound, self.durability, self.early_acks, self.sync_schedule)

    def difference(self, made: Replication, protocol: str) -> str | None:
        """An option with which a cluster was made, if this one has it otherwise."""
        if self.protocol != protocol:
            return f"--protocol {protocol}"
        for option, field in (
            ("--replicas", "replicas"),
            ("--durability", "durability"),
            ("--max-rolled-back", "max_rolled_back"),
            ("--early-acks", "early_ackers"),
            ("--sync-schedule", "sync_schedule"),
        ):
            if getattr(made, field) != getattr(self.replication(), field):
                return f"{option} {getattr(made, field)}"
        return None


@dataclass(frozen=True)
class Backend:
    sequencer: SequencerKind
    topology: Topology
    fell_back: str | None = None  # Why it is not the default.


def choose_backend(options: DevOptions) -> Backend:
    """What was asked for by name never falls back."""
    if options.transport == "rdma":
        _require_soft_roce(options)
    privileged = is_privileged()
    in_switch = options.sequencer in ("xdp", "bmv2")
    lack = "No privileges" if not privileged else None
    if privileged and (missing := _missing_network_tools()):
        lack = f"No {', '.join(missing)}"
    needs_star = in_switch or options.transport == "rdma"
    topology = options.topology or ("star" if needs_star or not lack else "loopback")
    sequencer = options.sequencer or ("software" if topology == "loopback" else "xdp")
    if topology == "loopback":
        if in_switch:
            raise StampedeError(f"the {sequencer} sequencer cannot run on --topology loopback")
        return Backend(sequencer, topology, None if options.sequencer or options.topology else lack)
    if topology == "leaf-spine" and sequencer == "software":
        raise StampedeError("the software sequencer cannot run in a spine: use xdp or bmv2")
    if not privileged:
        asked = f"--sequencer {sequencer}" if in_switch else f"--topology {topology}"
        raise StampedeError(
            f"{asked} needs root's privileges, for network namespaces and BPF: "
            "use sudo, or --sequencer software --topology loopback"
        )
    if missing:
        raise StampedeError(
            f"the emulated network needs `apt install {' '.join(missing)}`, and for Mininet a "
            "virtualenv that was made with --system-site-packages"
        )
    if sequencer == "bmv2":
        bmv2.check_installed()
    return Backend(sequencer, topology)


def is_privileged() -> bool:
    """Capabilities inside a user namespace do not count: they cannot load BPF."""
    lines = Path("/proc/self/status").read_text().splitlines()
    held = next(int(line.split()[1], 16) for line in lines if line.startswith("CapEff:"))
    needed = 1 << CAP_NET_ADMIN | 1 << CAP_SYS_ADMIN
    initial_namespace = Path("/proc/self/uid_map").read_text().split()[2:3] == [str(2**32 - 1)]
    return os.geteuid() == 0 and held & needed == needed and initial_namespace


def _require_soft_roce(options: DevOptions) -> None:
    if options.sequencer == "software" or options.topology not in (None, "star"):
        raise StampedeError("--transport rdma runs on the star, with xdp, bmv2 or no sequencer")
    if not has_soft_roce():
        raise StampedeError(
            "--transport rdma needs Soft-RoCE, and the kernel module rdma_rxe is not loaded: "
            "run `modprobe rdma_rxe`, or use the guest in docs/rdma.md"
        )
    if not is_privileged():
        raise StampedeError("--transport rdma needs root's privileges, to make Soft-RoCE devices")


def _missing_network_tools() -> list[str]:
    missing = {package for tool, package in NETWORK_TOOLS.items() if not shutil.which(tool)}
    if not importlib.util.find_spec("mininet"):
        missing.add("mininet")
    return sorted(missing)
