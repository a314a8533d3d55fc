"""The parts of a dev cluster, and the command that runs each."""

import sys
from dataclasses import dataclass
from pathlib import Path

from stampede.dev.options import DevOptions
from stampede.directory import ClusterDirectory
from stampede.programs import find_program
from stampede.sequencers import bmv2
from stampede.spec import ClusterSpec
from stampede_topologies.plan import WIRE, Plan, wire_interfaces

CONTROLPLANE = "controlplane"
GATEWAY = "gateway"


@dataclass(frozen=True)
class Part:
    node: str | None  # None for the owner's machine.
    command: list[str]
    home: Path | None = None  # Made if it is missing, as on a host whose disk was replaced.


def network_command(directory: ClusterDirectory) -> list[str]:
    # Mininet imports distutils, and setuptools' copy of it takes longer than the whole network.
    quick = ["env", "SETUPTOOLS_USE_DISTUTILS=stdlib"] if sys.version_info < (3, 12) else []
    return [*quick, sys.executable, "-P", "-m", "stampede.dev.network", str(directory.path)]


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
    parts = {CONTROLPLANE: Part("client", _stampede(directory.path, "controlplane"))}
    if options.impaired:
        parts[WIRE] = Part(WIRE, _wire_command(options, plan))
    for sequencer in spec.sequencers:
        if sequencer.kind == "bmv2":
            bmv2.pipeline()
        else:
            find_program("stampede-sequencer")
        command = _stampede(directory.bundle(sequencer.name), "sequencer")
        parts[sequencer.name] = Part(plan.sites[sequencer.name].node, command)
    find_program("stampede-replica")
    for replica in spec.replicas:
        command = _stampede(directory.bundle(replica.name), "replica")
        parts[replica.name] = Part(replica.name, command, directory.replica(replica.id))
    if options.etcd_port:
        find_program("stampede-gateway")
        ends = [f"--listen=127.0.0.1:{options.etcd_port}", f"--socket={directory.socket(GATEWAY)}"]
        parts[GATEWAY] = Part(None, _stampede(directory.path, "gateway", "--plain", *ends))
    return parts


def _stampede(bundle: Path, *words: str) -> list[str]:
    return [sys.executable, "-P", "-m", "stampede", f"--dir={bundle}", *words]


def _wire_command(options: DevOptions, plan: Plan) -> list[str]:
    command = [str(find_program("stampede-wire")), str(options.loss), str(options.delay)]
    if not plan.on_loopback:
        return [*command, "frames", *(end for host in plan.hosts for end in wire_interfaces(host))]
    ips = [address.ip for address in (*plan.hosts.values(), plan.group)]
    relays = (f"{ip}:{port}" for ip in ips for port in (plan.port, plan.listen_port))
    return [*command, "datagrams", *relays]
