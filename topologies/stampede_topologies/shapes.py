"""The topologies. Each takes the replicas' names, and adds one host, `client`."""

import secrets
import socket
from collections.abc import Callable, Sequence
from dataclasses import replace

from stampede_topologies.plan import HOST_INTERFACE, Address, Link, Plan, Site

PORT = 7000
CLIENT_NUMBER = 50
GROUP_NUMBER = 100


def _address(number: int) -> Address:
    return Address(f"10.83.0.{number}", f"02:53:00:00:00:{number:02x}")


def _hosts(replicas: Sequence[str], address: Callable[[int], Address]) -> dict[str, Address]:
    hosts = {name: address(number) for number, name in enumerate(replicas, start=1)}
    return hosts | {"client": address(CLIENT_NUMBER)}


def star(replicas: Sequence[str]) -> Plan:
    """One switch with a port for each host. The sequencer is in the switch."""
    hosts = _hosts(replicas, _address)
    return Plan(
        hosts=hosts,
        group=_address(GROUP_NUMBER),
        port=PORT,
        sites={"sequencer": Site("switch", tuple(hosts), {name: name for name in replicas})},
        switches=("switch",),
        group_switch="switch",
        links=tuple(Link(name, "switch") for name in hosts),
    )


def one_nic(replicas: Sequence[str]) -> Plan:
    """A plain switch. The sequencer is one more host, and sends the copies back out of its NIC."""
    group = _address(GROUP_NUMBER)
    hosts = _hosts(replicas, _address) | {"sequencer": group}
    site = Site("sequencer", (HOST_INTERFACE,), dict.fromkeys(replicas, HOST_INTERFACE))
    return Plan(
        hosts=hosts,
        group=group,
        port=PORT,
        sites={"sequencer": site},
        switches=("switch",),
        links=tuple(Link(name, "switch") for name in hosts),
    )


def sidecar(replicas: Sequence[str]) -> Plan:
    """A star whose switch hands the group's packets to a second switch, which has no address.

    This is bmv2's place. It is too slow to carry all traffic, and its debugging port, which shows
    its keys, must be out of every host's reach.
    """
    plan = star(replicas)
    site = Site("sequencer", plan.switches, dict.fromkeys(replicas, "switch"))
    links = (*plan.links, Link("sequencer", "switch", floods=True))
    return replace(plan, sites={"sequencer": site}, group_switch=None, links=links)


def leaf_spine(replicas: Sequence[str]) -> Plan:
    """Two leaves joined by a peer link, under two spines that can each be the sequencer.

    The leaves hand the group's packets to both spines, and only the one that holds the group
    stamps them. So moving to the standby changes nothing in the leaves.
    """
    hosts = _hosts(replicas, _address)
    leaves = ("leaf-0", "leaf-1")
    spines = {"sequencer": "spine-0", "standby": "spine-1"}
    leaf_of = {name: leaves[index % len(leaves)] for index, name in enumerate(hosts)}
    towards = {name: leaf_of[name] for name in replicas}
    return Plan(
        hosts=hosts,
        group=_address(GROUP_NUMBER),
        port=PORT,
        sites={name: Site(spine, leaves, towards) for name, spine in spines.items()},
        switches=leaves,
        links=(
            *(Link(name, leaf) for name, leaf in leaf_of.items()),
            Link(leaves[0], leaves[1]),
            *(Link(spine, leaf, floods=True) for spine in spines.values() for leaf in leaves),
        ),
    )


def loopback(replicas: Sequence[str]) -> Plan:
    """No namespaces, so no privileges. A random /24 of 127/8 keeps clusters apart."""
    prefix = f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}"
    return Plan(
        hosts=_hosts(replicas, lambda number: Address(f"{prefix}.{number}")),
        group=Address(f"{prefix}.{GROUP_NUMBER}"),
        port=_free_port_pair(f"{prefix}.1"),
        sites={"sequencer": Site("sequencer")},
    )


def _free_port_pair(ip: str) -> int:
    """Below the ephemeral range, so that no passing socket takes a stopped replica's port."""
    for port in range(PORT, PORT + 1000, 2):
        with socket.socket(type=socket.SOCK_DGRAM) as a, socket.socket(type=socket.SOCK_DGRAM) as b:
            try:
                a.bind((ip, port))
                b.bind((ip, port + 1))
            except OSError:
                continue
            return port
    raise OSError(f"cannot bind a UDP port on {ip}")


SHAPES: dict[str, Callable[[Sequence[str]], Plan]] = {
    "star": star,
    "one-nic": one_nic,
    "leaf-spine": leaf_spine,
    "loopback": loopback,
}
