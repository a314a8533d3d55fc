"""What can be measured: a setup, which is a system and how it is started, under a load."""

from dataclasses import dataclass, fields

SATURATING = 1024  # Operations in flight. Under such a load etcd runs at its own best number.


@dataclass(frozen=True)
class Setup:
    # A path or protocol of Stampede's, or "etcd", "nopaxos", "echo" or "deployed".
    system: str
    durability: str = ""  # Empty where there is no choice.
    tee: str = "simulated"
    transport: str = "udp"
    topology: str = ""
    replicas: int = 3
    loss: float = 0  # Percent, on each link.
    delay: int = 0  # Microseconds, from host to host.
    relayed: bool = False  # Through the process that loses and delays packets, even with neither.
    crypto: bool = True

    @property
    def base_name(self) -> str:
        return f"{self.system}-{self.durability}" if self.durability else self.system

    @property
    def name(self) -> str:
        return " ".join([self.base_name, *_unusual(self, "system", "durability")])


@dataclass(frozen=True)
class Load:
    workload: str
    clients: int = SATURATING
    batch: int | None = None
    keys: int = 10_000
    value_size: int = 256
    share: float | None = None  # An open loop, at this share of what the closed loop reached.
    interface: str = "native"  # Or "python", "etcd" or "command".
    kill: str | None = None  # "leader", "follower" or "sequencer", in the middle of the run.
    controlplane: bool = True

    @property
    def name(self) -> str:
        return " ".join([self.workload, *_unusual(self, "workload")])

    @property
    def metric(self) -> str:
        """The figure by which systems are compared under this load."""
        return "p50_us" if self.clients == 1 else "ops_per_s"

    @property
    def leaves_traces(self) -> bool:
        """It adds keys or kills a part, so no other load may follow on the same cluster."""
        return self.workload in ("d", "e") or self.kill is not None


@dataclass(frozen=True)
class Case:
    setup: Setup
    load: Load

    @property
    def name(self) -> str:
        return f"{self.setup.name}: {self.load.name}"


def _unusual(settings: Setup | Load, *left_out: str) -> list[str]:
    return [
        f"{field.name}={value}"
        for field in fields(settings)
        if (value := getattr(settings, field.name)) != field.default and field.name not in left_out
    ]


ETCD = Setup("etcd")
NOPAXOS = Setup("nopaxos")
ECHO = Setup("echo")
DEPLOYED = Setup("deployed")
XDP_DISK, XDP_MEMORY = Setup("xdp", "disk"), Setup("xdp", "memory")
HOST_DISK, HOST_MEMORY = Setup("host-only", "disk"), Setup("host-only", "memory")
PROTOCOLS = {
    "Raft": Setup("raft", "disk"),
    "Chain replication": Setup("chain", "disk"),
    "ABD": Setup("abd", "disk"),
    "AllConcur": Setup("allconcur", "disk"),
}

YCSB_B = Load("b")
WRITES = Load("write")
READS = Load("c")
LONE = Load("write", clients=1)
UNBATCHED = Load("write", clients=32, batch=1)
PYTHON = Load("b", interface="python")
ETCD_API_WRITES = Load("write", interface="etcd")
ETCD_API_READS = Load("c", interface="etcd")
