"""Lays a dev cluster out: a network with a berth for each host, and the cluster file for it."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace

from stampede.cluster_file import VERSION, read_cluster
from stampede.cluster_file.tables import Table
from stampede.dev.namespaces import Network
from stampede.dev.options import Backend, DevOptions
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.sequencers.interface import MAX_MEMBERS, ROCE_PORT
from stampede.spec import ClusterSpec
from stampede_topologies.shapes import SHAPES, sidecar
from stampede_topologies.soft_roce import over_soft_roce

BERTHS = [replica_name(number) for number in range(MAX_MEMBERS)]
# In each host's bundle, a symbolic link to the control plane's socket. It stands for a management
# network, which reaches switches that have no address and spares the link `--loss`.
MANAGEMENT_SOCKET = "controlplane.sock"


def free_berth(replica: str, taken: Iterable[str]) -> str:
    """The one of its own name, if it has one."""
    free = [berth for berth in BERTHS if berth not in set(taken)]
    if not free:
        raise StampedeError(f"a dev cluster has room for {len(BERTHS)} replicas at once")
    return replica if replica in free else free[0]


def make_network(options: DevOptions, backend: Backend, ids: Iterable[int]) -> Network:
    berths: dict[str, str] = {}
    for name in map(replica_name, sorted(ids)):
        berths[name] = free_berth(name, berths.values())
    beside = backend.sequencer == "bmv2" and backend.topology != "leaf-spine"
    plan = (sidecar if beside else SHAPES[backend.topology])(BERTHS)
    if options.transport == "rdma":
        plan = over_soft_roce(plan)
    plan = replace(
        plan,
        impaired=options.impaired,
        redirects=backend.sequencer == "xdp",
        aggregates=backend.sequencer != "bmv2",
        sites={} if backend.sequencer == "none" else plan.sites,
        vacant=tuple(berth for berth in BERTHS if berth not in berths.values()),
    )
    return Network(1, plan, {}, uuid.uuid4().hex, berths)


def describe(
    directory: ClusterDirectory,
    options: DevOptions,
    kind: str,
    network: Network,
    founded: ClusterSpec | None,
) -> tuple[str, ClusterSpec]:
    """The cluster file, and what it comes to. `kind` is the sequencers'."""
    text = _cluster_file(options, kind, network)
    return text, read_cluster(Table.parse(directory.cluster_file, text), founded)


def _cluster_file(options: DevOptions, kind: str, network: Network) -> str:
    plan = network.plan
    top = {
        "version": VERSION,
        "dev": True,
        "tee": options.tee,
        "transport": options.transport,
        "protocol": options.protocol,
        "durability": options.durability,
        "max_rolled_back": options.max_rolled_back,
        "early_acks": options.early_acks or None,
        "sync_schedule": options.sync_schedule if options.early_acks else None,
        "client_ip": plan.hosts["client"].ip if plan.rdma else None,
    }
    if plan.sites:
        top["group_address"] = f"{plan.group.ip}:{ROCE_PORT if plan.rdma else plan.port}"
        top["group_listen_port"] = plan.listen_port if plan.listen_port != plan.port else None
    tables = [
        _table("# Written by `stampede dev`, which writes it again at each start.", top),
        _table("[controlplane]", {"address": f"unix:{MANAGEMENT_SOCKET}"}),
    ]
    if options.rotate_every:
        tables.append(_table("[keys]", {"rotate_every": options.rotate_every}))
    framers = {} if kind == "software" else plan.sites
    for name, site in plan.sites.items():
        interfaces = site.interfaces if framers else None
        sequencer = {"name": name, "kind": kind, "interfaces": interfaces}
        tables.append(_table("[[sequencer]]", sequencer | {"endpoint": f"../../run/{name}.sock"}))
    for name, berth in network.berths.items():
        host = plan.hosts[berth]
        replica = {
            "id": int(name.removeprefix("replica-")),
            "address": f"{host.ip}:{plan.port}",
            "listen": f"{host.ip}:{plan.listen_port}" if plan.listen_port != plan.port else None,
            "mac": host.mac if framers else None,
            **{f"links.{each}": site.towards[berth] for each, site in framers.items()},
            "data": f"../../{name}/data",
        }
        tables.append(_table("[[replica]]", replica))
    return "\n".join(tables)


def _table(heading: str, values: Mapping[str, object]) -> str:
    """TOML writes these plain values as JSON does."""
    lines = (f"{key} = {json.dumps(it)}\n" for key, it in values.items() if it is not None)
    return "".join([f"{heading}\n", *lines])
