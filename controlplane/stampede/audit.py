"""What the audit log says. State keeps it, in the transaction that makes each entry true."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from stampede.decisions import Client, Decisions, Roster
from stampede.directory import replica_name

Topic = Literal["attestation", "refusal", "keys", "clients", "members", "code", "views", "state"]
Event = tuple[Topic, str]

# Each topic has a bound of its own, so what a host can cause at will pushes out nothing else.
MAX_ENTRIES = 20_000
MAX_REFUSALS = 1_000


@dataclass(frozen=True)
class Entry:
    time: float
    topic: Topic
    text: str


def differences(old: Decisions, new: Decisions) -> Iterator[Event]:
    yield from _clients(old, new)
    yield from _members(old, new)
    yield from _code(old, new)
    yield from _keys(old, new)
    if new.leader is not None and new.leader != old.leader:
        yield "views", f"{replica_name(new.leader)} is asked to lead"


def describe_time(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def describe_access(client: Client) -> str:
    if client.permissions is None:
        return "full access"
    return ", ".join(
        f"{'+'.join(['read'] * each.read + ['write'] * each.write)} {repr(each.prefix)[1:]}"
        for each in client.permissions
    )


def describe_roster(roster: Roster) -> str:
    names = ", ".join(map(replica_name, roster.ids))
    return f"{names} (F={roster.max_crashed}, M={roster.max_rolled_back})"


def _clients(old: Decisions, new: Decisions) -> Iterator[Event]:
    before, after = set(old.clients), set(new.clients)
    for client in sorted(before - after, key=lambda each: each.id):
        yield "clients", f"revoked {client.name} (id {client.id})"
    for client in sorted(after - before, key=lambda each: each.id):
        yield "clients", f"issued {client.name} (id {client.id}): {describe_access(client)}"


def _members(old: Decisions, new: Decisions) -> Iterator[Event]:
    for member in new.members:
        if member.id not in old.ids:
            yield "members", f"enrolled {member.name}, host key {member.host_key.hex()}"
        elif member.disk_floor != old.member(member.id).disk_floor:
            floor = member.disk_floor
            yield "keys", f"retired the disk keys of {member.name} below generation {floor}"
    if new.targets and new.targets[-1] not in old.targets:
        yield "members", f"changing to {describe_roster(new.targets[-1])}"
    if new.roster != old.roster:
        yield "members", f"roster {new.roster.number} stands: {describe_roster(new.roster)}"
    for replica in old.ids:
        if replica not in new.ids:
            yield "members", f"removed {replica_name(replica)}"


def _code(old: Decisions, new: Decisions) -> Iterator[Event]:
    for verb, before, after in (
        ("allowed", old.allowed, new.allowed),
        ("retired", old.retired, new.retired),
    ):
        yield from (("code", f"{verb} {each.hex()}") for each in after if each not in before)


def _keys(old: Decisions, new: Decisions) -> Iterator[Event]:
    if new.keys.next and new.keys.next != old.keys.next:
        why = old.keys.owed or "on schedule"
        yield "keys", f"made generation {new.keys.next.number}: {why}"
    if new.keys.current != old.keys.current:
        yield "keys", f"switched to generation {new.keys.current.number}"
    for generation in old.keys.accepted:
        if generation not in new.keys.accepted:
            yield "keys", f"retired generation {generation.number}"
