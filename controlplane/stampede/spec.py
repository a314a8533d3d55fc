"""What a cluster is made of: all that the control plane needs to know, and nothing secret."""

from dataclasses import dataclass
from typing import Literal

from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import CLUSTER_DOWN, StampedeError
from stampede.files import read_json
from stampede.sequencers.interface import Member

Durability = Literal["disk", "memory"]
Schedule = Literal["round-robin", "constant", "random"]
Tee = Literal["simulated", "openenclave"]
Transport = Literal["udp", "rdma"]

MAX_BOUND = 3  # Of F and of M: the sizes that the models in models/ have been checked for.
MAX_REPLICAS = 2 * MAX_BOUND + 1
# What fits one frame on a link of 1,500 bytes.
PACKET_BYTES: dict[Transport, int] = {"udp": 1472, "rdma": 1024}


@dataclass(frozen=True)
class Replication:
    """Fixed for the life of a cluster. enclave/config.h explains each field."""

    max_crashed: int
    max_rolled_back: int
    durability: Durability = "disk"
    early_ackers: int = 0
    sync_schedule: Schedule = "round-robin"
    heap_bytes: int | None = None  # The enclave heap that the store's bounds are cut to, if any.
    packet_bytes: int = PACKET_BYTES["udp"]

    @property
    def replicas(self) -> int:
        return max(self.max_rolled_back, self.max_crashed) + self.max_crashed + 1

    def trade(self) -> str | None:
        """What early acknowledgement costs this cluster, if it is on."""
        if not self.early_ackers:
            return None
        left = self.max_rolled_back - self.early_ackers
        return (
            f"for each write, {self.early_ackers} of the replicas may acknowledge before its disk "
            f"does ({self.sync_schedule}); that is taken out of M={self.max_rolled_back}, so "
            f"after a power loss only {left} more may have lost or rolled back a disk"
        )


def crash_bound(replicas: int, max_rolled_back: int) -> int:
    """The F for which `replicas` is max(M, F) + F + 1."""
    for crashed in range(replicas):
        if Replication(crashed, max_rolled_back).replicas == replicas:
            return crashed
    raise StampedeError(
        f"{replicas} replicas do not fit M={max_rolled_back}: a cluster has max(M, F) + F + 1"
    )


@dataclass(frozen=True)
class ReplicaSpec:
    id: int
    address: str  # Where others reach it.
    listen: str

    @property
    def name(self) -> str:
        return replica_name(self.id)


@dataclass(frozen=True)
class SequencerSpec:
    name: str
    kind: str
    endpoint: str  # Of its driver.
    ip: str
    port: int
    members: tuple[Member, ...]


@dataclass(frozen=True)
class ClusterSpec:
    version: Literal[1]
    dev: bool  # Only a dev cluster accepts simulated evidence.
    group: int
    tee: Tee
    replication: Replication
    replicas: tuple[ReplicaSpec, ...]
    group_address: str | None  # None with no sequencer.
    sequencers: tuple[SequencerSpec, ...]  # In order of preference.
    transport: Transport = "udp"
    client_ip: str | None = None  # Where the routing table cannot tell it.


def load_spec(directory: ClusterDirectory) -> ClusterSpec:
    if not directory.spec.exists():
        raise StampedeError(CLUSTER_DOWN)  # It has been made or restored, and never started.
    return read_json(directory.spec, ClusterSpec)
