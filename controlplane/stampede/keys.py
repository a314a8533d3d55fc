"""The key hierarchy from the root key down. The lower half mirrors enclave/shield/keys.h."""

import hmac
import struct
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
TAG_BYTES = 16


@dataclass(frozen=True, order=True)
class WriteMark:
    """A log up to an entry that writes. The default is the empty log."""

    slot: int = 0
    digest: bytes = bytes(16)

    def encode(self) -> bytes:
        return struct.pack(">Q16s", self.slot, self.digest)


@dataclass(frozen=True)
class Generation:
    """Of the keys. Its stamp key serves the epochs from `first_epoch` to the next one's."""

    number: int = 1
    first_epoch: int = 1


@dataclass(frozen=True, repr=False)
class TrafficKeys:
    generation: Generation
    stamp: bytes
    channel: bytes
    client: bytes

    def stamp_key(self, group: int, epoch: int) -> bytes:
        """The 8 bytes that a sequencer is given."""
        return _numbered(self.stamp, "stamp", group, epoch)[:8]

    def client_key(self, client: int) -> bytes:
        return _numbered(self.client, "client", client)

    def encode(self) -> bytes:
        numbers = struct.pack(">II", self.generation.number, self.generation.first_epoch)
        return numbers + self.stamp + self.channel + self.client


@dataclass(frozen=True, repr=False)
class DiskKey:
    generation: int
    key: bytes

    def encode(self) -> bytes:
        return struct.pack(">I32s", self.generation, self.key)


def derive_key(parent: bytes, label: str, context: bytes = b"") -> bytes:
    """One block of HKDF-Expand with SHA-256, whose info is the label, a zero and the context."""
    return hmac.digest(parent, label.encode() + b"\0" + context + b"\1", "sha256")


def knock_key(identity: bytes) -> bytes:
    return derive_key(identity, "knock")


def seal_ticket(identity: bytes, generation: int, key: bytes) -> bytes:
    """A client's traffic key, which only that client can open."""
    return AESGCM(derive_key(identity, "ticket")).encrypt(generation.to_bytes(12), key, None)


@dataclass(frozen=True)
class Keyring:
    """The keys of one cluster. Another `cluster_id` under the same root shares none of them."""

    root: bytes = field(repr=False)
    cluster_id: bytes

    def traffic_keys(self, generation: Generation) -> TrafficKeys:
        parent = _numbered(self._cluster_key(), "generation", generation.number)
        keys = (derive_key(parent, label) for label in ("stamp", "channel", "client"))
        return TrafficKeys(generation, *keys)

    def disk_key(self, replica: int, generation: int) -> DiskKey:
        return DiskKey(generation, _numbered(self._cluster_key(), "disk", replica, generation))

    def identity_key(self, client: int) -> bytes:
        """What a client's key file holds. No enclave has it."""
        return _numbered(self._cluster_key(), "identity", client)

    def control_key(self, replica: int, incarnation: int, measurement: bytes) -> bytes:
        """Since it covers the measurement, a report proves what code its enclave runs."""
        context = struct.pack(">II", replica, incarnation) + measurement
        return derive_key(self._cluster_key(), "control", context)

    def owner_seed(self) -> bytes:
        """The Ed25519 private key by which enclaves know their control plane."""
        return derive_key(self.root, "owner")

    def _cluster_key(self) -> bytes:
        return derive_key(self.root, "cluster", self.cluster_id)


def _numbered(parent: bytes, label: str, *numbers: int) -> bytes:
    return derive_key(parent, label, struct.pack(f">{len(numbers)}I", *numbers))
