"""Builds a plan in Mininet, with every node in a network namespace of its own.

Nothing is pinned, and only Soft-RoCE puts anything in the caller's namespace. Each namespace is
held by a shell that exits with the calling process, so the kernel frees it all however that ends.
"""

import os
import subprocess
from collections import defaultdict
from typing import Any

from mininet.net import Mininet

from stampede_topologies import soft_roce
from stampede_topologies.plan import HOST_INTERFACE, WIRE, Link, Plan, wire_interfaces

BRIDGE = "br0"
OUTSIDE = "this machine"  # The caller's namespace. It is no node, so it is set up after them all.


class EmulationError(Exception):
    """A command that sets up a node has failed."""


class Emulation:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._setup: dict[str, list[str]] = defaultdict(list)
        Mininet.inited = True  # Skips fixLimits(), which changes sysctls of the whole machine.
        self._net: Any = Mininet(controller=None, build=False)
        for node in plan.nodes:
            self._net.addHost(node, ip=None)
            self._setup[node].append("ip link set lo up")
        for switch in plan.switches:
            self._add_bridge(switch)
        for link in plan.links:
            if link.node in plan.hosts and plan.rdma:
                self._add_rdma_link(link)
            elif link.node in plan.hosts:
                self._add_host_link(link)
            else:
                self._add_trunk(link)
        self._run_setup()

    def shells(self) -> dict[str, int]:
        """The process that holds each node's namespace."""
        return {node: self._net[node].pid for node in self._plan.nodes}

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

    def _add_host_link(self, link: Link) -> None:
        host, switch, plan = link.node, link.switch, self._plan
        address = plan.hosts[host]
        if plan.impaired:
            inner, outer = wire_interfaces(host)
            self._connect(host, HOST_INTERFACE, WIRE, inner, addr1=address.mac)
            self._connect(WIRE, outer, switch, host)
        else:
            self._connect(host, HOST_INTERFACE, switch, host, addr1=address.mac)
        if plan.impaired or not plan.aggregates:
            # The wire and bmv2 must see single packets, not the aggregates that GSO makes.
            self._setup[host].append(f"ip link set {HOST_INTERFACE} gso_max_segs 1")
            self._setup[switch].append(f"ip link set {host} gso_max_segs 1")
        self._add_address(host, HOST_INTERFACE, address.ip)
        self._add_port(switch, host, [address.mac])

    def _add_rdma_link(self, link: Link) -> None:
        host, switch, plan = link.node, link.switch, self._plan
        node, end = switch, host
        if plan.impaired:
            node, (end, outer) = WIRE, wire_interfaces(host)
            self._connect(WIRE, outer, switch, host)
        interface = soft_roce.interface_of(plan.hosts[host])
        self._setup[node].append(
            f"ip link add {end} up type veth peer name {interface} netns {os.getpid()}"
        )
        self._add_port(switch, host, [plan.hosts[host].mac])
        self._setup[OUTSIDE] += soft_roce.host_commands(plan, host)

    def _add_trunk(self, link: Link) -> None:
        self._connect(link.node, link.switch, link.switch, link.node)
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

    def _connect(self, node: str, end: str, peer: str, peer_end: str, **options: str) -> None:
        self._net.addLink(node, peer, intfName1=end, intfName2=peer_end, **options)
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
        coalesce = "on" if node in self._plan.switches else "off"
        self._setup[node].append(f"ethtool -K {interface} gro on rx-udp-gro-forwarding {coalesce}")

    def _run_setup(self) -> None:
        for node, commands in self._setup.items():
            # One `ip` for all of its commands: a process for each would double the time.
            batch = [command.removeprefix("ip ") for command in commands if command[:3] == "ip "]
            rest = [command for command in commands if command[:3] != "ip "]
            script = "\n".join(["ip -batch - <<END", *batch, "END", *rest])
            argv = ["sh", "-ec", script]
            if node != OUTSIDE:
                # Mininet's own pexec() also joins the mount namespace, which fails in a chroot.
                argv = ["nsenter", f"--net=/proc/{self._net[node].pid}/ns/net", *argv]
            done = subprocess.run(argv, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise EmulationError(f"cannot set up {node}: {' '.join(done.stderr.split())}")
