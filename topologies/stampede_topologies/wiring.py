"""The commands that set a plan's nodes up, at the start or when a host joins.

A vacant host's cable is there from the start, unplugged, because XDP and the wire take their
interfaces when they start. Its far end waits beside the near one until the host arrives.
"""

import os
import platform
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable, Mapping

from stampede_topologies import soft_roce
from stampede_topologies.plan import HOST_INTERFACE, WIRE, Link, Plan, wire_interfaces

BRIDGE = "br0"
OUTSIDE = "this machine"  # The caller's namespace. It is no node, so it is set up after them all.

# Joins a node's interface to a peer's, and gives the first a MAC address if one is named.
Cable = Callable[[str, str, str, str, str | None], None]


class EmulationError(Exception):
    """A command that sets up a node has failed."""


class Wiring:
    """`pids` has a process in each node's namespace."""

    def __init__(self, plan: Plan, pids: Mapping[str, int]) -> None:
        self._plan = plan
        self._pids = {**pids, OUTSIDE: os.getpid()}
        self._setup: dict[str, list[str]] = defaultdict(list)

    def build(self, cable: Cable) -> None:
        plan = self._plan
        for node in plan.nodes:
            self._setup[node].append("ip link set lo up")
        for switch in plan.switches:
            self._add_bridge(switch)
        for link in plan.links:
            if link.node not in plan.hosts:
                self._add_trunk(link, cable)
            elif link.node in plan.vacant:
                self._lay_cable(link)
            elif plan.rdma:
                self._lay_cable(link)
                self._add_rdma_link(link)
            else:
                self._add_host_link(link, cable)
        self._run_setup()

    def plug_in(self, host: str) -> None:
        """For a host that was vacant, and now has its namespace."""
        (link,) = (link for link in self._plan.links if link.node == host)
        if self._plan.rdma:
            self._add_rdma_link(link)
        else:
            self._add_host_link(link, self._plug)
            self._setup[host].append("ip link set lo up")
        self._run_setup()

    def _near_end(self, link: Link) -> tuple[str, str]:
        """The node and the interface that a host is joined to."""
        if self._plan.impaired:
            return WIRE, wire_interfaces(link.node)[0]
        return link.switch, link.node

    def _lay_cable(self, link: Link) -> None:
        node, end = self._near_end(link)
        self._setup[node].append(f"ip link add {end} type veth peer name far-{link.node}")
        if self._plan.impaired:
            outer = wire_interfaces(link.node)[1]
            self._setup[link.switch].append(
                f"ip link add {link.node} type veth peer name {outer} netns {self._pids[WIRE]}"
            )

    def _plug(self, node: str, end: str, peer: str, peer_end: str, mac: str | None) -> None:
        if mac:
            self._hand_over(node, peer, node, end)
            self._setup[node].append(f"ip link set {end} address {mac}")
        self._setup[peer].append(f"ip link set {peer_end} up")
        self._setup[node].append(f"ip link set {end} up")

    def _hand_over(self, host: str, near: str, far: str, name: str) -> None:
        self._setup[near].append(f"ip link set far-{host} netns {self._pids[far]} name {name}")

    def _add_bridge(self, switch: str) -> None:
        setup, group = self._setup[switch], self._plan.group
        setup.append(f"ip link add {BRIDGE} up type bridge mcast_snooping 0")
        setup.append("sysctl -qew net.bridge.bridge-nf-call-iptables=0")
        if switch == self._plan.group_switch:
            setup.append(f"ip link set {BRIDGE} address {group.mac}")
            self._add_address(switch, BRIDGE, group.ip)

    def _add_address(self, node: str, interface: str, ip: str) -> None:
        """With static neighbours, since a lost ARP request would stall a host for a second."""
        self._setup[node].append(f"ip address add {ip}/24 dev {interface}")
        self._setup[node] += [
            f"ip neighbour replace {other.ip} lladdr {other.mac} dev {interface} nud permanent"
            for other in (*self._plan.hosts.values(), self._plan.group)
            if other.ip != ip
        ]

    def _add_host_link(self, link: Link, cable: Cable) -> None:
        host, switch, plan = link.node, link.switch, self._plan
        address = plan.hosts[host]
        if plan.impaired:
            inner, outer = wire_interfaces(host)
            self._connect(cable, host, HOST_INTERFACE, WIRE, inner, address.mac)
            self._connect(cable, WIRE, outer, switch, host)
        else:
            self._connect(cable, host, HOST_INTERFACE, switch, host, address.mac)
        if not self._carries_aggregates():
            self._setup[host].append(f"ip link set {HOST_INTERFACE} gso_max_segs 1")
            self._setup[switch].append(f"ip link set {host} gso_max_segs 1")
        self._add_address(host, HOST_INTERFACE, address.ip)
        self._add_port(switch, host, [address.mac])

    def _carries_aggregates(self) -> bool:
        """Those that GSO makes. Before Linux 6.2 the wire's packet sockets cannot take them."""
        kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
        plan = self._plan
        return plan.aggregates and not plan.rdma and (not plan.impaired or kernel >= (6, 2))

    def _add_rdma_link(self, link: Link) -> None:
        host, switch, plan = link.node, link.switch, self._plan
        node, end = self._near_end(link)
        if plan.impaired:
            self._connect(self._plug, WIRE, wire_interfaces(host)[1], switch, host)
        self._hand_over(host, node, OUTSIDE, soft_roce.interface_of(plan.hosts[host]))
        self._setup[node].append(f"ip link set {end} up")
        self._add_port(switch, host, [plan.hosts[host].mac])
        self._setup[OUTSIDE] += soft_roce.host_commands(plan, host)

    def _add_trunk(self, link: Link, cable: Cable) -> None:
        self._connect(cable, link.node, link.switch, link.switch, link.node)
        for switch, other in ((link.switch, link.node), (link.node, link.switch)):
            if switch in self._plan.switches:
                self._add_port(switch, other, self._macs_on(other), floods=link.floods)

    def _macs_on(self, switch: str) -> list[str]:
        hosts = self._plan.hosts
        attached = [link.node for link in self._plan.links if link.switch == switch]
        return [hosts[node].mac for node in attached if node in hosts]

    def _add_port(self, switch: str, port: str, macs: list[str], floods: bool = False) -> None:
        flood = "on" if floods else "off"
        self._setup[switch] += [
            f"ip link set {port} master {BRIDGE}",
            f"ip link set {port} type bridge_slave learning off flood {flood}",
            # The bridge may have learnt an address in the moment before learning was turned off.
            *(f"bridge fdb replace {mac} dev {port} master static" for mac in macs),
        ]

    def _connect(
        self, cable: Cable, node: str, end: str, peer: str, peer_end: str, mac: str | None = None
    ) -> None:
        cable(node, end, peer, peer_end, mac)
        ends = ((node, end), (peer, peer_end))
        for here, there in (ends, ends[::-1]):
            if self._runs_xdp(*there) or (self._runs_xdp(*here) and here[0] in self._plan.switches):
                self._turn_on_gro(*here)

    def _runs_xdp(self, node: str, interface: str) -> bool:
        return self._plan.redirects and any(
            site.node == node and interface in site.interfaces for site in self._plan.sites.values()
        )

    def _turn_on_gro(self, node: str, interface: str) -> None:
        """Without GRO, a veth silently drops the frames that XDP redirects to it.

        XDP also splits every batch of datagrams, and a bridge is three times faster if they are
        joined again before it.
        """
        forwards = node in self._plan.switches or (node == WIRE and self._carries_aggregates())
        coalesce = "on" if forwards else "off"
        self._setup[node].append(f"ethtool -K {interface} gro on rx-udp-gro-forwarding {coalesce}")

    def _run_setup(self) -> None:
        # Switches hand interfaces to the wire, and both hand them to hosts.
        order = [*self._plan.switches, WIRE, *self._setup]
        for node in sorted(self._setup, key=lambda node: (node == OUTSIDE, order.index(node))):
            argv = ["sh", "-ec", _script(self._setup[node])]
            if node != OUTSIDE:
                # Mininet's own pexec() also joins the mount namespace, which fails in a chroot.
                argv = ["nsenter", f"--net=/proc/{self._pids[node]}/ns/net", *argv]
            done = subprocess.run(argv, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise EmulationError(f"cannot set up {node}: {' '.join(done.stderr.split())}")


def _script(commands: list[str]) -> str:
    """One `ip` and one `bridge` take all of theirs: a process for each would double the time."""
    lines = []
    for tool in ("ip ", "bridge "):
        if batch := [each.removeprefix(tool) for each in commands if each.startswith(tool)]:
            lines += [f"{tool}-batch - <<END", *batch, "END"]
    return "\n".join(
        [*lines, *(each for each in commands if not each.startswith(("ip ", "bridge ")))]
    )
