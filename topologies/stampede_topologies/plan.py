"""A network as plain data: its nodes, its links, and where sequencers attach."""

from dataclasses import dataclass, field

HOST_INTERFACE = "eth0"
WIRE = "wire"  # The node in the middle of every host's link, when links lose or delay packets.


@dataclass(frozen=True)
class Address:
    ip: str
    mac: str = "00:00:00:00:00:00"


@dataclass(frozen=True)
class Link:
    """A veth pair. Each end is named after the node at the other, except on a host."""

    node: str
    switch: str
    floods: bool = False  # Gets what the switch has no port for, such as the group's packets.


@dataclass(frozen=True)
class Site:
    """Where a sequencer runs."""

    node: str
    interfaces: tuple[str, ...] = ()
    towards: dict[str, str] = field(default_factory=dict)  # The interface for each replica.


@dataclass(frozen=True)
class Plan:
    hosts: dict[str, Address]
    group: Address
    port: int  # Of the group and of every replica.
    sites: dict[str, Site]  # By the sequencer's name. All but the first are standbys.
    switches: tuple[str, ...] = ()  # Each is a Linux bridge. With none, all is on loopback.
    group_switch: str | None = None  # The bridge that owns the group's address, if one does.
    links: tuple[Link, ...] = ()
    impaired: bool = False  # Hosts' links pass through WIRE.
    redirects: bool = False  # The sequencer is an XDP program.
    aggregates: bool = True  # Off for a sequencer that reads frames through a packet socket.
    rdma: bool = False  # Hosts get no namespaces, but devices: see soft_roce.py.
    vacant: tuple[str, ...] = ()  # Hosts that have an address and a cable, and no machine yet.

    @property
    def on_loopback(self) -> bool:
        return not self.switches

    @property
    def nodes(self) -> list[str]:
        """Those that get a network namespace."""
        if self.on_loopback:
            return []
        ends = [end for link in self.links for end in (link.node, link.switch)]
        absent = self.hosts if self.rdma else self.vacant
        ends = [end for end in ends if end not in absent]
        return list(dict.fromkeys(ends + [WIRE] * self.impaired))

    @property
    def listen_port(self) -> int:
        """On loopback the wire takes `port`, and relays to the one above it."""
        return self.port + (self.impaired and self.on_loopback)


def wire_interfaces(host: str) -> tuple[str, str]:
    """The wire's ends of one host's link: towards the host, and towards the switch."""
    return f"h-{host}", f"s-{host}"
