"""The parts of a dev cluster: how they are wired, and the command that runs each."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from stampede.dev.options import Backend, DevOptions
from stampede.directory import ClusterDirectory, replica_name
from stampede.programs import find_program
from stampede.sequencers import bmv2
from stampede.sequencers.interface import ROCE_PORT
from stampede.spec import ClusterSpec, ControlPlaneSpec, ReplicaSpec, SequencerKind, SequencerSpec
from stampede_topologies.plan import WIRE, Plan, Site, wire_interfaces
from stampede_topologies.shapes import SHAPES, sidecar
from stampede_topologies.soft_roce import over_soft_roce

CONTROLPLANE = "controlplane"
GATEWAY = "gateway"
GROUP = 1


@dataclass(frozen=True)
class Part:
    node: str | None  # None for the owner's machine.
    command: list[str]
    home: Path | None = None  # Made if it is missing, as on a host whose disk was replaced.


def python_module(module: str, directory: ClusterDirectory) -> list[str]:
    return [sys.executable, "-P", "-m", module, str(directory.path)]


def network_command(directory: ClusterDirectory) -> list[str]:
    # Mininet imports distutils, and setuptools' copy of it takes longer than the whole network.
    quick = ["env", "SETUPTOOLS_USE_DISTUTILS=stdlib"] if sys.version_info < (3, 12) else []
    return [*quick, *python_module("stampede.dev.network", directory)]


def make_plan(options: DevOptions, backend: Backend) -> Plan:
    beside = backend.sequencer == "bmv2" and backend.topology != "leaf-spine"
    shape = sidecar if beside else SHAPES[backend.topology]
    plan = shape([replica_name(id) for id in range(options.replicas)])
    if options.transport == "rdma":
        plan = over_soft_roce(plan)
    return replace(
        plan,
        impaired=options.impaired,
        redirects=backend.sequencer == "xdp",
        aggregates=backend.sequencer != "bmv2",
        sites={} if backend.sequencer == "none" else plan.sites,
    )


def make_spec(
    directory: ClusterDirectory, options: DevOptions, kind: str, plan: Plan
) -> ClusterSpec:
    hosts = {replica_name(id): plan.hosts[replica_name(id)] for id in range(options.replicas)}

    def replica(id: int) -> ReplicaSpec:
        host = hosts[replica_name(id)]
        links = {name: site.towards.get(replica_name(id), "") for name, site in plan.sites.items()}
        addresses = f"{host.ip}:{plan.port}", f"{host.ip}:{plan.listen_port}"
        return ReplicaSpec(id, *addresses, host.mac, links)

    def sequencer(name: str, site: Site) -> SequencerSpec:
        endpoint = str(directory.socket(name))
        return SequencerSpec(name, cast(SequencerKind, kind), site.interfaces, endpoint)

    return ClusterSpec(
        version=1,
        dev=True,
        group=GROUP,
        tee=options.tee,
        replication=options.replication(),
        replicas=tuple(map(replica, range(options.replicas))),
        controlplane=ControlPlaneSpec(f"unix:{directory.link_socket}"),
        group_port=None if plan.rdma else plan.listen_port,
        group_address=f"{plan.group.ip}:{ROCE_PORT if plan.rdma else plan.port}"
        if plan.sites
        else None,
        sequencers=tuple(sequencer(name, site) for name, site in plan.sites.items()),
        transport=options.transport,
        client_ip=plan.hosts["client"].ip if plan.rdma else None,
    )


def part_names(spec: ClusterSpec, options: DevOptions) -> list[str]:
    """In the order in which they start."""
    return [
        CONTROLPLANE,
        *[WIRE] * options.impaired,
        *(sequencer.name for sequencer in spec.sequencers),
        *(replica.name for replica in spec.replicas),
        *[GATEWAY] * bool(options.etcd_port),
    ]


def make_parts(
    directory: ClusterDirectory, options: DevOptions, spec: ClusterSpec, plan: Plan
) -> dict[str, Part]:
    """Fails if any program is missing, so that nothing starts in vain."""
    parts = {CONTROLPLANE: Part("client", python_module("stampede.daemon", directory))}
    if options.impaired:
        parts[WIRE] = Part(WIRE, _wire_command(options, plan))
    for sequencer in spec.sequencers:
        site = plan.sites[sequencer.name]
        parts[sequencer.name] = Part(site.node, _sequencer_command(directory, sequencer, site))
    program = str(find_program("stampede-replica"))
    for replica in spec.replicas:
        command = [program, "--config", str(directory.replica_config(replica.id))]
        parts[replica.name] = Part(replica.name, command, directory.replica(replica.id))
    if options.etcd_port:
        parts[GATEWAY] = Part(None, _gateway_command(directory, options.etcd_port))
    return parts


def _gateway_command(directory: ClusterDirectory, port: int) -> list[str]:
    find_program("stampede-gateway")
    command = [str(find_program("stampede")), f"--dir={directory.path}", "gateway", "--plain"]
    return [*command, f"--listen=127.0.0.1:{port}", f"--socket={directory.socket(GATEWAY)}"]


def _sequencer_command(
    directory: ClusterDirectory, sequencer: SequencerSpec, site: Site
) -> list[str]:
    if sequencer.kind == "bmv2":
        socket = directory.socket(sequencer.name).relative_to(directory.path)
        return bmv2.command(socket, site.interfaces)
    interfaces = site.interfaces if sequencer.kind == "xdp" else ()
    program = str(find_program("stampede-sequencer"))
    return [program, sequencer.kind, sequencer.endpoint, *interfaces]


def _wire_command(options: DevOptions, plan: Plan) -> list[str]:
    command = [str(find_program("stampede-wire")), str(options.loss), str(options.delay)]
    if not plan.on_loopback:
        return [*command, "frames", *(end for host in plan.hosts for end in wire_interfaces(host))]
    ips = [address.ip for address in (*plan.hosts.values(), plan.group)]
    relays = (f"{ip}:{port}" for ip in ips for port in (plan.port, plan.listen_port))
    return [*command, "datagrams", *relays]
