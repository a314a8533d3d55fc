"""What a cluster is made of: all that the control plane needs to know, and nothing secret."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.files import read_json, write_json
from stampede.sequencers.interface import Member

Durability = Literal["disk", "memory"]
Schedule = Literal["round-robin", "constant", "random"]
SequencerKind = Literal["xdp", "software", "bmv2", "tofino"]
Tee = Literal["simulated", "openenclave"]
Transport = Literal["udp", "rdma"]

PROTOCOLS = ("ordered", "raft", "chain", "abd", "allconcur")  # A program may have more.

MAX_BOUND = 3  # Of F and of M: the sizes that the models in models/ have been checked for.
MAX_REPLICAS = 2 * MAX_BOUND + 1
# What fits one frame on a link of 1,500 bytes.
PACKET_BYTES: dict[Transport, int] = {"udp": 1472, "rdma": 1024}
NO_MAC = "00:00:00:00:00:00"


@dataclass(frozen=True)
class Replication:
    """As the cluster was made. enclave/config.h explains each field."""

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
    mac: str = NO_MAC  # Of the next hop from a sequencer towards it.
    links: dict[str, str] = field(default_factory=dict)  # The way to it, from each sequencer.
    metrics: str | None = None
    data: str = "data"  # Like every path here, it starts from the host's bundle.
    rdma: dict[str, int | str] = field(default_factory=dict)  # What is not to be discovered.

    @property
    def name(self) -> str:
        return replica_name(self.id)


@dataclass(frozen=True)
class SequencerSpec:
    name: str
    kind: SequencerKind
    interfaces: tuple[str, ...] = ()
    endpoint: str = "sequencer.sock"  # Of its data path, on its own host.
    shared: bool = False  # Another cluster's host runs the data path.
    stations: dict[str, str] = field(default_factory=dict)  # A P4 switch's port for each MAC.
    metrics: str | None = None
    host_key: str = ""  # The public key that is enrolled, in hex...
    enrolled_in: int = 0  # ...and the edition of the description that first had it.

    def enrolled_as(self, other: "SequencerSpec") -> "SequencerSpec":
        return replace(self, host_key=other.host_key, enrolled_in=other.enrolled_in)

    def link_to(self, replica: ReplicaSpec) -> str:
        """As its driver takes it. Raises KeyError if there is a choice, and `replica` made none."""
        if self.kind == "software":
            return ""
        only = self.interfaces[0] if len(self.interfaces) == 1 else None
        link = only or replica.links[self.name]
        return str(self.interfaces.index(link)) if self.kind == "bmv2" else link


@dataclass(frozen=True)
class ControlPlaneSpec:
    address: str  # What hosts dial: IP:PORT, or unix:PATH.
    listen: str | None = None  # For TCP.
    metrics: str | None = None


@dataclass(frozen=True)
class AttestationSpec:
    """See attestation/policy.py. A dev cluster that lists nothing takes the installed code."""

    measurements: tuple[str, ...] = ()
    signers: tuple[str, ...] = ()
    product_id: int = 1
    min_security_version: int = 1
    accepted_tcb: tuple[str, ...] = ("up_to_date",)
    allow_debug: bool = False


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
    controlplane: ControlPlaneSpec
    transport: Transport = "udp"
    client_ip: str | None = None  # Where the routing table cannot tell it.
    protocol: str = "ordered"
    attestation: AttestationSpec = AttestationSpec()
    rotate_seconds: float | None = None
    group_port: int | None = None  # If the sequencers listen behind a relay, on another port.
    enclave_image: str | None = None  # If not the installed one.
    # Rises with each new description. It follows the owner's clock where it can, to order also
    # those that were made from different copies of the control plane.
    edition: int = 0

    @property
    def group_endpoint(self) -> tuple[str, int]:
        """Where sequencers take the group's packets."""
        ip, port = split_address(self.group_address or "")
        return ip, self.group_port or port

    @property
    def orders_by_sequencer(self) -> bool:
        """The other protocols at most broadcast through it."""
        return self.protocol == "ordered" and bool(self.sequencers)

    @property
    def can_move_leader(self) -> bool:
        return self.protocol in ("ordered", "raft", "abd")

    @property
    def host_names(self) -> list[str]:
        return [each.name for each in self.sequencers] + [each.name for each in self.replicas]

    def members(
        self, sequencer: str, replicas: Iterable[ReplicaSpec] | None = None
    ) -> tuple[Member, ...]:
        """Where a sequencer sends its copies: to all replicas, unless told."""
        (site,) = (each for each in self.sequencers if each.name == sequencer)
        return tuple(
            Member(*split_address(each.address), each.mac, site.link_to(each))
            for each in (self.replicas if replicas is None else replicas)
        )


def split_address(address: str) -> tuple[str, int]:
    ip, _, port = address.rpartition(":")
    return ip, int(port)


def load_spec(directory: ClusterDirectory) -> ClusterSpec:
    if not directory.spec.exists():
        raise StampedeError(f"{directory.path} does not describe a cluster: no {directory.spec}")
    return read_json(directory.spec, ClusterSpec)


def save_spec(directory: ClusterDirectory, spec: ClusterSpec) -> None:
    write_json(directory.spec, spec)
