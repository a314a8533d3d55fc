"""The sections of the report. Each is a set of cases, and a way to draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bench.cases import (
    DEPLOYED,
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
from bench.targets import CONTEXT, TARGETS

KIB = 1 << 10
MIB = 1 << 20


@dataclass(frozen=True)
class Cell:
    point: str  # A panel of bars, or a place along a line.
    series: str
    case: Case


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    chart: Literal["headline", "bars", "sweep", "curve", "timelines"]
    cells: Sequence[Cell]


def _grid(loads: Mapping[str, Load], setups: Sequence[Setup]) -> list[Cell]:
    return [
        Cell(point, setup.name, Case(setup, load))
        for point, load in loads.items()
        for setup in setups
    ]


def _varied(load: Load, points: Mapping[str, Sequence[Setup]]) -> list[Cell]:
    return [
        Cell(point, setup.base_name, Case(setup, load))
        for point, setups in points.items()
        for setup in setups
    ]


def _writes_of(size: int) -> Load:
    """At most 64 MiB in the store, and 4 MiB in flight."""
    clients = max(8, min(WRITES.clients, 4 * MIB // size))
    return replace(
        WRITES, value_size=size, keys=min(WRITES.keys, 64 * MIB // size), clients=clients
    )


def _failover(victim: str, *setups: Setup, controlplane: bool = True) -> list[Cell]:
    point = f"{victim} killed" + ("" if controlplane else ", no control plane")
    return _grid({point: Load("a", clients=256, kill=victim, controlplane=controlplane)}, setups)


_BASIC = {"YCSB-B": YCSB_B, "Writes": WRITES, "Lone write": LONE}
_DISK = (XDP_DISK, HOST_DISK)
_MEMORY = (XDP_MEMORY, HOST_MEMORY)
_DURABLE = (*_DISK, ETCD)
_PATHS = ("xdp", "software", "bmv2", "host-only", "unreplicated")
_RATIO_CASES = [case for ratio in (*TARGETS, *CONTEXT) for case in (ratio.ours, ratio.other)]

SECTIONS = {
    "targets": Section(
        "The runs behind the targets",
        "",
        "headline",
        [Cell(case.load.name, case.setup.name, case) for case in dict.fromkeys(_RATIO_CASES)],
    ),
    "paths": Section(
        "Sequenced and host-only",
        "Here the emulated switch spends the same cores as the replicas. The floors are one "
        "unreplicated server and a bare echo through the same XDP path. NOPaxos and the echo "
        "have no encryption, disk or store.",
        "bars",
        [
            *_grid(_BASIC, [Setup(path, mode) for mode in ("disk", "memory") for path in _PATHS]),
            *_grid(_BASIC, [ETCD]),
            *_grid({"Lone write": LONE}, [NOPAXOS, ECHO]),
            *_grid({"One operation a packet": UNBATCHED}, [*_MEMORY, NOPAXOS, ECHO]),
        ],
    ),
    "platforms": Section(
        "Platforms and transports",
        "Open Enclave runs in its simulation mode and RDMA on Soft-RoCE: neither says how "
        "hardware would do. The build without encryption is for this comparison alone.",
        "bars",
        _grid(
            {"YCSB-B": YCSB_B, "Writes": WRITES},
            [
                *_DISK,
                *(replace(setup, tee="openenclave") for setup in _DISK),
                *(replace(setup, transport="rdma") for setup in _DISK),
                replace(XDP_DISK, crypto=False),
            ],
        ),
    ),
    "protocols": Section(
        "Other protocols",
        "All share one transport, shield and store. The first two are the ordered protocol.",
        "bars",
        _grid(_BASIC, [*_DISK, *PROTOCOLS.values(), ETCD]),
    ),
    "ycsb": Section(
        "YCSB",
        "",
        "bars",
        _grid({f"YCSB-{mix.upper()}": Load(mix) for mix in "abcdef"}, _DURABLE),
    ),
    "closed-loop": Section(
        "Latency against throughput, closed loop",
        "YCSB-B, with more and more operations in flight.",
        "curve",
        _grid(
            {f"{n:,} in flight": Load("b", clients=n) for n in (1, 8, 64, 256, 1024)},
            [*_DURABLE, *_MEMORY],
        ),
    ),
    "open-loop": Section(
        "Latency against throughput, open loop",
        "YCSB-B, offered at shares of what each reached in the closed loop. Latency counts from "
        "when an operation was due.",
        "curve",
        _grid({f"{s:.0%} of peak": Load("b", share=s) for s in (0.1, 0.5, 0.75, 0.9)}, _DURABLE),
    ),
    "values": Section(
        "Size of values",
        "Durable writes. Large values have fewer keys, and fewer writes in flight.",
        "sweep",
        _grid(
            {
                "16 B": _writes_of(16),
                "256 B": _writes_of(256),
                "4 KiB": _writes_of(4 * KIB),
                "64 KiB": _writes_of(64 * KIB),
                "1 MiB": _writes_of(MIB),
            },
            _DURABLE,
        ),
    ),
    "keys": Section(
        "Number of keys",
        "YCSB-B.",
        "sweep",
        _grid({f"{n:,}": Load("b", keys=n) for n in (10_000, 100_000, 1_000_000)}, _DISK),
    ),
    "replicas": Section(
        "Number of replicas",
        "YCSB-B and a lone write, in memory. All replicas share this machine's cores.",
        "sweep",
        [
            cell
            for load in (YCSB_B, LONE)
            for cell in _varied(
                load, {str(n): [replace(s, replicas=n) for s in _MEMORY] for n in (3, 5, 7)}
            )
        ],
    ),
    "loss": Section(
        "Packet loss",
        "YCSB-B. A relay process on each link drops the packets, and takes CPU even at 0%.",
        "sweep",
        _varied(
            YCSB_B,
            {
                "no relay": _DISK,
                "0%": [replace(setup, relayed=True) for setup in _DISK],
                **{f"{p}%": [replace(setup, loss=p) for setup in _DISK] for p in (0.1, 1, 5)},
            },
        ),
    ),
    "delay": Section(
        "Link delay",
        "A lone write, in memory, with this much added from host to host.",
        "sweep",
        _varied(
            LONE, {f"{d:,} µs": [replace(s, delay=d) for s in _MEMORY] for d in (0, 100, 500, 2000)}
        ),
    ),
    "failover": Section(
        "Failover",
        "YCSB-A with 256 in flight. The follower is one of the fast set. The leaf-spine topology "
        "has a standby sequencer.",
        "timelines",
        [
            *_failover("leader", *_DURABLE),
            *_failover("leader", XDP_DISK, controlplane=False),
            *_failover("follower", XDP_DISK),
            *_failover("sequencer", XDP_DISK, replace(XDP_DISK, topology="leaf-spine")),
        ],
    ),
    "interfaces": Section(
        "Interfaces",
        "etcd is always driven by its Go client. The command is a get by stampede or etcdctl, "
        "from its start to its exit.",
        "bars",
        [
            *_grid({"Native client, YCSB-B": YCSB_B}, _DURABLE),
            *_grid({"Python client, YCSB-B": PYTHON}, _DISK),
            *_grid({"Python client, YCSB-B": YCSB_B}, [ETCD]),
            *_grid({"etcd API, writes": ETCD_API_WRITES}, _DISK),
            *_grid({"etcd API, writes": WRITES}, [ETCD]),
            *_grid({"etcd API, reads": ETCD_API_READS}, _DISK),
            *_grid({"etcd API, reads": READS}, [ETCD]),
            *_grid({"Command": Load("c", clients=1, interface="command")}, [XDP_DISK, ETCD]),
        ],
    ),
}


def _on_deployed(section: Section) -> Section:
    cells = [
        Cell(cell.point, DEPLOYED.name, Case(DEPLOYED, cell.case.load))
        for cell in section.cells
        if cell.case.setup == XDP_DISK and cell.case.load.interface != "etcd"
    ]
    return replace(section, cells=cells)


# A cluster that someone else has started is only given load: nothing of it is changed or killed.
# "keys" comes last, since its million stay in the store.
DEPLOYED_SECTIONS = {
    name: _on_deployed(SECTIONS[name])
    for name in ("closed-loop", "open-loop", "interfaces", "ycsb", "values", "keys")
}
