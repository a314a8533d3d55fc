"""Gives each host of a plan a Soft-RoCE device.

Such a device works only in the machine's initial network namespace. So the hosts' ends of their
links stay there, on a subnet of their own, and the kernel is told to send between them through the
switch. They vanish with the switch's namespace, and the devices with them.
"""

import secrets
import socket
from dataclasses import replace
from pathlib import Path

from stampede_topologies.plan import Address, Plan


def has_soft_roce() -> bool:
    return Path("/sys/module/rdma_rxe").exists()


def interface_of(host: Address) -> str:
    return "stampede" + "-".join(host.ip.split(".")[2:])


def over_soft_roce(plan: Plan) -> Plan:
    names = [name for _, name in socket.if_nameindex()]
    free = [n for n in range(1, 255) if not any(x.startswith(f"stampede{n}-") for x in names)]
    subnet = secrets.choice(free)
    hosts = {
        name: replace(host, ip=f"10.83.{subnet}.{host.ip.split('.')[3]}")
        for name, host in plan.hosts.items()
    }
    group = Address(f"239.83.{subnet}.1")
    return replace(plan, hosts=hosts, group=group, group_switch=None, rdma=True)


def host_commands(plan: Plan, name: str) -> list[str]:
    """They run in the initial namespace, once the host's interface is there."""
    host = plan.hosts[name]
    interface = interface_of(host)
    return [
        f"ip link set {interface} address {host.mac} addrgenmode none",
        f"ip link set {interface} up",
        f"ip address add {host.ip}/24 dev {interface}",
        *(
            f"ip neighbour replace {other.ip} lladdr {other.mac} dev {interface} nud permanent"
            for other in plan.hosts.values()
            if other != host
        ),
        f"sysctl -qw net.ipv4.conf.{interface}.accept_local=1 "
        f"net.ipv4.conf.{interface}.rp_filter=0",
        f"ethtool -K {interface} gro on",  # Or it drops what XDP redirects to it.
        f"rdma link add {interface} type rxe netdev {interface}",
    ]
