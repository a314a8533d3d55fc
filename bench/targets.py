"""The project's targets, and the ratios that put them in context."""

import math
from dataclasses import dataclass, replace

from bench.cases import (
    ECHO,
    ETCD,
    ETCD_API_READS,
    ETCD_API_WRITES,
    HOST_DISK,
    HOST_MEMORY,
    LONE,
    NOPAXOS,
    PROTOCOLS,
    PYTHON,
    READS,
    UNBATCHED,
    WRITES,
    XDP_DISK,
    XDP_MEMORY,
    YCSB_B,
    Case,
    Load,
    Setup,
)


@dataclass(frozen=True)
class Ratio:
    label: str
    ours: Case
    other: Case
    at_least: float | None = None
    at_most: float | None = None
    figure: str | None = None  # If not the load's own metric.
    fallback: "Ratio | None" = None  # For when `other` is not installed.

    @property
    def metric(self) -> str:
        return self.figure or self.ours.load.metric

    @property
    def goal(self) -> str | None:
        if self.at_least:
            return f"at least {self.at_least}"
        return f"at most {self.at_most}" if self.at_most else None

    def met_by(self, value: float) -> bool:
        return (self.at_least or 0) <= value <= (self.at_most or math.inf)


def _under(load: Load, ours: Setup, other: Setup) -> tuple[Case, Case]:
    return Case(ours, load), Case(other, load)


_UNBATCHED = "One operation a packet, in memory, 32 in flight"
_LOSSY = replace(XDP_DISK, loss=1)

TARGETS = (
    Ratio("Durable writes, 256 B, 1,024 in flight", *_under(WRITES, XDP_DISK, ETCD), 25),
    Ratio("YCSB-B, durable, 1,024 in flight", *_under(YCSB_B, XDP_DISK, ETCD), 75),
    Ratio("Through the etcd API, writes", Case(XDP_DISK, ETCD_API_WRITES), Case(ETCD, WRITES), 2.5),
    Ratio("Through the etcd API, reads", Case(XDP_DISK, ETCD_API_READS), Case(ETCD, READS), 2.5),
    Ratio(
        _UNBATCHED,
        *_under(UNBATCHED, XDP_MEMORY, NOPAXOS),
        at_least=2,
        fallback=Ratio(_UNBATCHED, Case(XDP_MEMORY, UNBATCHED), Case(ETCD, WRITES), 5.3),
    ),
    Ratio("Lone request, in memory", *_under(LONE, XDP_MEMORY, ECHO), at_most=1.4),
    Ratio(
        "Lone request, in memory, 500 µs added to each link",
        *_under(LONE, replace(XDP_MEMORY, delay=500), replace(HOST_MEMORY, delay=500)),
        at_most=0.55,
    ),
    Ratio(
        "Busiest replica's CPU per lone request",
        *_under(LONE, XDP_MEMORY, HOST_MEMORY),
        at_most=0.5,
        figure="busiest_replica_cpu_us_per_op",
    ),
    Ratio("YCSB-B at 1% loss", *_under(YCSB_B, _LOSSY, XDP_DISK), 0.8),
    Ratio(
        "YCSB-B at 1 million keys",
        Case(XDP_DISK, replace(YCSB_B, keys=1_000_000)),
        Case(XDP_DISK, YCSB_B),
        at_least=0.6,
    ),
    Ratio("Python client, asyncio, YCSB-B", Case(XDP_DISK, PYTHON), Case(ETCD, YCSB_B), 5),
    *(
        Ratio(f"{name}, YCSB-B, durable", *_under(YCSB_B, setup, ETCD), 15)
        for name, setup in PROTOCOLS.items()
    ),
    *(
        Ratio(
            f"{name}, YCSB-B, crypto compiled out",
            *_under(YCSB_B, replace(setup, crypto=False), setup),
            at_most=1.5,
        )
        for name, setup in PROTOCOLS.items()
    ),
)

CONTEXT = (
    Ratio("Durable writes", *_under(WRITES, XDP_DISK, HOST_DISK)),
    Ratio("YCSB-B, durable", *_under(YCSB_B, XDP_DISK, HOST_DISK)),
    Ratio(_UNBATCHED, *_under(UNBATCHED, XDP_MEMORY, HOST_MEMORY)),
    Ratio("Lone request, in memory", *_under(LONE, XDP_MEMORY, HOST_MEMORY)),
    Ratio(
        "YCSB-B at 1% loss, both through the relay",
        *_under(YCSB_B, _LOSSY, replace(XDP_DISK, relayed=True)),
    ),
)

# What protection costs. The quick form leaves these out.
COSTS = tuple(
    Ratio(f"{label}, durable, {change}", *_under(load, setup, XDP_DISK))
    for change, setup in (
        ("crypto compiled out", replace(XDP_DISK, crypto=False)),
        ("in Open Enclave's simulation", replace(XDP_DISK, tee="openenclave")),
    )
    for label, load in (("YCSB-B", YCSB_B), ("Writes", WRITES))
)
