"""The key hierarchy from the root key down. The lower half mirrors enclave/shield/keys.h."""

import hmac
import struct
from dataclasses import dataclass, field

KEY_BYTES = 32


@dataclass(frozen=True, order=True)
class WriteMark:
    """A log up to an entry that writes. The default is the empty log."""

    slot: int = 0
    digest: bytes = bytes(16)


@dataclass(frozen=True, repr=False)
class Secrets:
    """What one replica is provisioned with. Only `disk` differs between replicas."""

    stamp: bytes
    channel: bytes
    client: bytes
    witness: bytes
    disk: bytes


def derive_key(parent: bytes, label: str, context: bytes = b"") -> bytes:
    """One block of HKDF-Expand with SHA-256, whose info is the label, a zero and the context."""
    return hmac.digest(parent, label.encode() + b"\0" + context + b"\1", "sha256")


@dataclass(frozen=True)
class Keyring:
    """The keys of one cluster. Another `cluster_id` under the same root shares none of them."""

    root: bytes = field(repr=False)
    cluster_id: bytes

    def secrets(self, replica: int) -> Secrets:
        return Secrets(
            stamp=self._secret("stamp"),
            channel=self._secret("channel"),
            client=self._secret("client"),
            witness=self._secret("witness"),
            disk=derive_key(self._secret("disk"), "replica", struct.pack(">I", replica)),
        )

    def stamp_key(self, group: int, epoch: int) -> bytes:
        """The 8 bytes that a sequencer is given."""
        return derive_key(self._secret("stamp"), "stamp", struct.pack(">II", group, epoch))[:8]

    def client_key(self, client: int) -> bytes:
        return derive_key(self._secret("client"), "client", struct.pack(">I", client))

    def witness_proof(self, mark: WriteMark) -> bytes:
        context = struct.pack(">Q16s", mark.slot, mark.digest)
        return derive_key(self._secret("witness"), "witness", context)

    def owner_seed(self) -> bytes:
        """The Ed25519 private key by which enclaves know their control plane."""
        return derive_key(self.root, "owner")

    def _secret(self, label: str) -> bytes:
        return derive_key(derive_key(self.root, "cluster", self.cluster_id), label)
