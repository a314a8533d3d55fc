"""The cluster file's tables for hosts: the control plane, the sequencers and the replicas."""

from collections.abc import Collection, Sequence
from ipaddress import IPv4Address
from typing import get_args

from stampede.cluster_file import values
from stampede.cluster_file.tables import Table, one_of
from stampede.spec import (
    NO_MAC,
    ControlPlaneSpec,
    ReplicaSpec,
    SequencerKind,
    SequencerSpec,
    split_address,
)

MAX_SEQUENCERS = 8
MAX_REPLICA_ID = 2**31 - 1
RDMA_LIMITS = {"port": (1, 255), "gid_index": (0, 255), "mtu": (1024, 4096), "poll_us": (0, 10**6)}
TOFINO_ENDPOINT = "127.0.0.1:50052"


def read_controlplane(top: Table, outer: Collection[str]) -> ControlPlaneSpec:
    if "controlplane" not in top.values:
        top.fail("controlplane", 'this is missing; add [controlplane] and address = "IP:PORT"')
    table = top.table("controlplane")
    table.allow(("address", "listen", "metrics"), outer)
    table.need("address", '"10.0.0.50:7443"')
    local = table.get("address", str, "").startswith("unix:")
    address = table.get("address", str, "", values.path if local else values.address)
    return ControlPlaneSpec(
        address,
        table.get("listen", str, None if local else address, values.listen_address),
        table.metrics(),
    )


def read_sequencers(top: Table, outer: Collection[str]) -> tuple[SequencerSpec, ...]:
    found: dict[str, SequencerSpec] = {}
    for table in top.tables("sequencer"):
        sequencer = _sequencer(table, outer)
        if sequencer.name in found:
            table.fail("name", f'{sequencer.name} is taken; give each its own, as name = "standby"')
        if len(found) == MAX_SEQUENCERS:
            table.fail(None, f"there are too many; keep {MAX_SEQUENCERS} at most")
        found[sequencer.name] = sequencer
    return tuple(found.values())


def _sequencer(table: Table, outer: Collection[str]) -> SequencerSpec:
    table.allow(("name", "kind", "interfaces", "endpoint", "shared", "stations", "metrics"), outer)
    table.need("kind", '"xdp"')
    kind = table.choice("kind", get_args(SequencerKind), "")
    if kind == "software":
        if "interfaces" in table.values:
            table.fail("interfaces", "the software sequencer uses a UDP socket; remove this line")
    else:
        table.need("interfaces", '["132"]' if kind == "tofino" else '["eth0"]')
    check = values.switch_port if kind == "tofino" else values.interface
    interfaces = table.texts("interfaces", check)
    if len(set(interfaces)) < max(len(interfaces), kind != "software"):
        table.fail("interfaces", "list at least one, and each only once")
    stations = table.table("stations")
    if stations.values and kind != "tofino":
        table.fail("stations", "only a Tofino is told where hosts are; remove this")
    ports = {}
    for mac in stations.values:
        try:
            ports[values.mac(mac)] = stations.get(mac, str, "", one_of(interfaces))
        except ValueError as error:
            stations.fail(mac, str(error))
    default, endpoint = SequencerSpec.endpoint, values.path
    if kind == "tofino":
        default, endpoint = TOFINO_ENDPOINT, values.address
    return SequencerSpec(
        name=table.get("name", str, "sequencer", values.host_name),
        kind=kind,
        interfaces=interfaces,
        endpoint=table.get("endpoint", str, default, endpoint),
        shared=table.get("shared", bool, False),
        stations=ports,
        metrics=table.metrics(),
    )


def read_replicas(
    top: Table, outer: Collection[str], sequencers: Sequence[SequencerSpec], taken: str | None
) -> tuple[ReplicaSpec, ...]:
    """`taken` is the group's address."""
    found: list[ReplicaSpec] = []
    owners = {taken: "the group's"}
    for table in top.tables("replica"):
        next_id = found[-1].id + 1 if found else 0
        replica = _replica(table, outer, sequencers, next_id)
        if replica.id < next_id:
            table.fail("id", f"ids must rise from one replica to the next; use {next_id} or more")
        ip = IPv4Address(split_address(replica.address)[0])
        if ip.is_multicast or ip.is_reserved:
            table.fail("address", f"{ip} is not the address of one host; give this host's own")
        if replica.address in owners:
            table.fail("address", f"it is {owners[replica.address]} too; give each its own")
        owners[replica.address] = f"{replica.name}'s"
        found.append(replica)
    if not found:
        top.fail("replica", 'there is none; add [[replica]] and address = "IP:PORT" for each')
    return tuple(found)


def _replica(
    table: Table, outer: Collection[str], sequencers: Sequence[SequencerSpec], next_id: int
) -> ReplicaSpec:
    table.allow(("id", "address", "listen", "mac", "links", "metrics", "data", "rdma"), outer)
    table.need("address", '"10.0.0.1:7000"')
    address = table.get("address", str, "", values.address)
    framers = {each.name: each for each in sequencers if each.interfaces}
    if framers:
        table.need("mac", '"02:00:00:00:00:01", the next hop from the sequencer to this host')
    links = table.table("links")
    if links.values and not framers:
        table.fail("links", "no sequencer has interfaces to choose from; remove this")
    links.allow(framers)
    for name, sequencer in framers.items():
        if len(sequencer.interfaces) > 1 and name not in links.values:
            example = f'links.{name} = "{sequencer.interfaces[0]}"'
            table.fail("links", f"{name} has several interfaces; name this host's, as {example}")
    return ReplicaSpec(
        id=table.number("id", next_id, 0, MAX_REPLICA_ID),
        address=address,
        listen=table.get("listen", str, address, values.listen_address),
        mac=table.get("mac", str, NO_MAC, values.mac),
        links={
            name: links.get(name, str, "", one_of(framers[name].interfaces))
            for name in links.values
        },
        metrics=table.metrics(),
        data=table.get("data", str, ReplicaSpec.data, values.path),
        rdma=_rdma(table.table("rdma")),
    )


def _rdma(table: Table) -> dict[str, int | str]:
    table.allow(("device", *RDMA_LIMITS))
    return {
        key: table.get(key, str, "") if key == "device" else table.number(key, 0, *RDMA_LIMITS[key])
        for key in table.values
    }
