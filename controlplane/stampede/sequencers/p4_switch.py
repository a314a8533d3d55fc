"""Drives the program in p4/body, on bmv2 or on a Tofino. The switch holds all the state."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from stampede.sequencers.interface import (
    COUNTERS,
    LAST_NUMBER,
    ROCE_PORT,
    Group,
    GroupStatus,
    SequencerError,
    Status,
    parse_ip,
    parse_mac,
)
from stampede.sequencers.tables import Change, Entry, Tables

# As in p4/body/headers.p4.
FLOOD_MULTICAST_GROUP = 1
SLOTS = range(FLOOD_MULTICAST_GROUP + 1, 4096)
PORTS = range(512)

# Neither the sender's nor the group's, which a bridge on the way would learn on the wrong port.
SOURCE_MAC = 0x02_53_54_00_00_01


class P4Sequencer:
    def __init__(self, connect: Callable[[], Tables]) -> None:
        self._connect = connect
        self._tables: Tables | None = None
        self._stations: dict[int, int] | None = None

    def program(self, group: Group) -> None:
        """Prepares a free slot, and then points the group at it with one write."""
        ports = [_port(member.link) for member in group.members]
        if group.port == ROCE_PORT:
            ports = sorted(set(ports))  # One multicast frame serves all the members behind a link.
        with self._connected() as tables:
            held = tables.read("groups")
            old = next((entry for entry in held if entry.key["group"] == group.id), None)
            if old and group.epoch <= old.data["epoch"]:
                raise SequencerError(f"group {group.id} is already at epoch {old.data['epoch']}")
            self._restore_forwarding(tables)
            slot = _free_slots(tables, held)[0]
            new, members = _group_entry(group, slot), _member_entries(group, slot)
            for member in members:
                tables.write(Change.INSERT, member)
            tables.set_replicas(slot, ports)
            tables.clear_counter("numbers_taken", slot)

            if old and old.key != new.key:
                tables.write(Change.DELETE, old)
            tables.write(Change.MODIFY if old and old.key == new.key else Change.INSERT, new)
            _update_addresses(tables)

    def remove(self, group: int) -> None:
        with self._connected() as tables:
            for entry in tables.read("groups"):
                if entry.key["group"] == group:
                    tables.write(Change.DELETE, entry)
            _update_addresses(tables)

    def status(self) -> Status:
        """A group that has lost its address or its members is reported as lost."""
        with self._connected() as tables:
            addresses = [entry.key for entry in tables.read("addresses")]
            slots = {entry.key["slot"] for entry in tables.read("members")}
            groups = {
                entry.key["group"]: _group_status(tables, entry)
                for entry in tables.read("groups")
                if _address_of(entry) in addresses and entry.data["slot"] in slots
            }
            ingress = tables.read_counters("ingress_outcomes", range(len(COUNTERS)))
            egress = tables.read_counters("egress_outcomes", range(len(COUNTERS)))
            counters = {name: ingress[i] + egress[i] for i, name in enumerate(COUNTERS)}
            return Status(groups, counters)

    def forward(self, links: Mapping[str, str]) -> None:
        """Bridges other traffic: to the link of each MAC address, or else to all these links.

        Until this is called the switch drops other traffic. program() puts lost entries back.
        """
        self._stations = {int.from_bytes(parse_mac(mac)): _port(to) for mac, to in links.items()}
        with self._connected() as tables:
            self._restore_forwarding(tables)

    def close(self) -> None:
        if self._tables:
            self._tables.close()
        self._tables = None

    @contextmanager
    def _connected(self) -> Iterator[Tables]:
        self._tables = self._tables or self._connect()
        try:
            yield self._tables
        except SequencerError:
            self.close()
            raise

    def _restore_forwarding(self, tables: Tables) -> None:
        if self._stations is None:
            return
        entries = (
            Entry("stations", {"mac": mac}, "send_to", {"link": port})
            for mac, port in self._stations.items()
        )
        _make_equal(tables, "stations", entries)
        tables.set_replicas(FLOOD_MULTICAST_GROUP, sorted(set(self._stations.values())))


def _port(link: str) -> int:
    if not (link.isascii() and link.isdigit() and int(link) in PORTS):
        raise SequencerError(f"a link of a P4 switch is a port number below 512, not {link!r}")
    return int(link)


def _address_of(group: Entry) -> dict[str, int]:
    return {"ip": group.key["ip"], "port": group.key["port"]}


def _group_entry(group: Group, slot: int) -> Entry:
    key = {"ip": int(parse_ip(group.ip)), "port": group.port, "group": group.id}
    data = {
        "epoch": group.epoch,
        "key_0": int.from_bytes(group.key[:4], "little"),
        "key_1": int.from_bytes(group.key[4:], "little"),
        "first_number": group.first_number,
        "slot": slot,
        "tenant": 1 + secrets.randbelow(2**32 - 1),  # Registers start at 0.
    }
    return Entry("groups", key, "enter_epoch", data)


def _member_entries(group: Group, slot: int) -> list[Entry]:
    """Never empty, because these entries also mark the slot as taken."""
    if group.port == ROCE_PORT:
        return [Entry("members", {"slot": slot, "replica": 1})]
    return [
        Entry(
            "members",
            {"slot": slot, "replica": replica},
            "send_to_member",
            {
                "source_mac": SOURCE_MAC,
                "mac": int.from_bytes(parse_mac(member.mac)),
                "ip": int(parse_ip(member.ip)),
                "port": member.port,
            },
        )
        for replica, member in enumerate(group.members, start=1)
    ]


def _group_status(tables: Tables, group: Entry) -> GroupStatus:
    [taken] = tables.read_counters("numbers_taken", [group.data["slot"]])
    return GroupStatus(
        group.data["epoch"], min(group.data["first_number"] + taken, LAST_NUMBER + 1)
    )


def _free_slots(tables: Tables, groups: list[Entry]) -> list[int]:
    """Clears the slots of past epochs, which were left for the packets still in the switch."""
    members = tables.read("members")
    listed = {entry.key["slot"] for entry in members}
    live = {entry.data["slot"] for entry in groups}
    for slot in listed - live:
        tables.set_replicas(slot, [])
    for entry in members:
        if entry.key["slot"] not in live:
            tables.write(Change.DELETE, entry)
    return [slot for slot in SLOTS if slot not in listed and slot not in live]


def _update_addresses(tables: Tables) -> None:
    groups = tables.read("groups")
    _make_equal(tables, "addresses", (Entry("addresses", _address_of(each)) for each in groups))


def _make_equal(tables: Tables, table: str, entries: Iterable[Entry]) -> None:
    wanted = {frozenset(entry.key.items()): entry for entry in entries}
    for held in tables.read(table):
        entry = wanted.pop(frozenset(held.key.items()), None)
        if entry is None:
            tables.write(Change.DELETE, held)
        elif entry != held:
            tables.write(Change.MODIFY, entry)
    for entry in wanted.values():
        tables.write(Change.INSERT, entry)
