"""All that may change while an enclave runs, encoded as enclave/directive.h reads it."""

import secrets
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stampede.decisions import CONTROL_CLIENT, Decisions, Roster, Start
from stampede.keys import (
    KEY_BYTES,
    TAG_BYTES,
    DiskKey,
    Keyring,
    TrafficKeys,
    derive_key,
    knock_key,
    seal_ticket,
)
from stampede.spec import ClusterSpec, split_address
from stampede.wire import optional, vector

_SALT_BYTES = 16


@dataclass(frozen=True, repr=False)
class ClientEntry:
    id: int
    knock: bytes
    ticket: bytes


@dataclass(frozen=True)
class Directive:
    serial: int
    keys: Sequence[TrafficKeys]
    sending: int
    disk: DiskKey
    clients: Sequence[ClientEntry]
    members: Mapping[int, int]  # Incarnations, by replica.
    last_replica: int
    addresses: Mapping[int, int]
    roster: Roster
    target: Roster | None = None
    leader: int | None = None
    lineup: Sequence[int] = ()  # Of a chain. Empty for the whole roster.

    def encode(self) -> bytes:
        clients = sorted(self.clients, key=lambda client: client.id)
        return b"".join(
            [
                self.serial.to_bytes(8),
                vector(keys.encode() for keys in self.keys),
                self.sending.to_bytes(4),
                self.disk.encode(),
                vector(struct.pack(">I32s48s", it.id, it.knock, it.ticket) for it in clients),
                vector(struct.pack(">II", *entry) for entry in sorted(self.members.items())),
                self.last_replica.to_bytes(4),
                vector(struct.pack(">IQ", *entry) for entry in sorted(self.addresses.items())),
                self.roster.encode(),
                optional(self.target.encode() if self.target else None),
                optional(None if self.leader is None else self.leader.to_bytes(4)),
                vector(id.to_bytes(4) for id in self.lineup),
            ]
        )

    def seal(self, control: bytes) -> bytes:
        salt = secrets.token_bytes(_SALT_BYTES)
        cipher = AESGCM(derive_key(control, "directive", salt))
        sealed = cipher.encrypt(bytes(12), self.encode(), None)
        return salt + sealed[-TAG_BYTES:] + sealed[:-TAG_BYTES]


def directive_for(
    replica: int,
    decisions: Decisions,
    starts: Mapping[int, Start],
    spec: ClusterSpec,
    keyring: Keyring,
) -> Directive:
    """One that is no member is told so with keys that are worth nothing."""
    if replica not in decisions.ids:
        keyring = Keyring(secrets.token_bytes(KEY_BYTES), keyring.cluster_id)
    sending = keyring.traffic_keys(decisions.keys.current)
    generation = sending.generation.number

    def entry(client: int) -> ClientEntry:
        identity = keyring.identity_key(client)
        ticket = seal_ticket(identity, generation, sending.client_key(client))
        return ClientEntry(client, knock_key(identity), ticket)

    return Directive(
        serial=decisions.serial,
        keys=[keyring.traffic_keys(each) for each in decisions.keys.accepted],
        sending=generation,
        disk=keyring.disk_key(replica, generation),
        clients=[entry(CONTROL_CLIENT), *(entry(client.id) for client in decisions.clients)],
        members={id: starts[id].incarnation if id in starts else 1 for id in decisions.ids},
        last_replica=decisions.last_replica,
        addresses={it.id: _pack(it.address) for it in spec.replicas if it.id in decisions.ids},
        roster=decisions.roster,
        target=decisions.targets[-1] if decisions.targets else None,
        leader=decisions.leader,
    )


def _pack(address: str) -> int:
    """As UdpAddress::pack() does."""
    ip, port = split_address(address)
    return int(IPv4Address(ip)) << 16 | port
