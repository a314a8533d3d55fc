"""What an enclave is told when it starts, encoded as enclave/boundary/provision.h reads it."""

import struct
from dataclasses import astuple, dataclass, field
from enum import IntEnum
from typing import Self

from stampede.keys import KEY_BYTES, Secrets, WriteMark

MAX_REPLICAS = 9


class Durability(IntEnum):
    DISK = 0
    MEMORY = 1


class SyncSchedule(IntEnum):
    CONSTANT = 0
    RANDOM = 1
    ROUND_ROBIN = 2


@dataclass(frozen=True, order=True)
class Member:
    id: int
    incarnation: int


@dataclass(frozen=True)
class ClusterSettings:
    """See enclave/config.h."""

    group: int
    max_crashed: int = 1
    max_rolled_back: int = 1
    durability: Durability = Durability.DISK
    early_ackers: int = 0
    sync_schedule: SyncSchedule = SyncSchedule.ROUND_ROBIN
    packet_bytes: int = 1472
    use_sequencer: bool = True
    max_sessions: int = 4096
    max_session_bytes: int = 16 << 20


@dataclass(frozen=True)
class StoreSettings:
    """See enclave/store/store.h. They decide results, so they are fixed for a cluster's life."""

    quota_bytes: int = 2 << 30
    resident_bytes: int = 256 << 20
    history_bytes: int = 64 << 20
    page_bytes: int = 1 << 20
    page_keys: int = 1 << 14
    atomic_keys: int = 1 << 17

    @classmethod
    def for_heap(cls, heap_bytes: int) -> Self:
        """The largest store that enclave/boundary/heap_budget.h lets into a heap of this size."""
        store_mib = heap_bytes // 4 >> 20
        history_mib = min(store_mib // 4, cls.history_bytes >> 20)
        return cls(resident_bytes=(store_mib - history_mib) << 20, history_bytes=history_mib << 20)


@dataclass(frozen=True)
class Provision:
    cluster: ClusterSettings
    secrets: Secrets
    replica: int
    members: tuple[Member, ...]
    first_view: WriteMark | None = None
    witnessed: WriteMark = field(default_factory=WriteMark)
    store: StoreSettings = field(default_factory=StoreSettings)

    def encode(self) -> bytes:
        keys = astuple(self.secrets)
        if any(len(key) != KEY_BYTES for key in keys) or len(self.members) > MAX_REPLICAS:
            raise ValueError("a provision has a key of the wrong size, or too many members")
        return b"".join(
            [
                struct.pack(">IBBBBBH?II", *astuple(self.cluster)),
                *keys,
                struct.pack(">IB", self.replica, len(self.members)),  # A varint of one byte.
                *(struct.pack(">II", *astuple(member)) for member in sorted(self.members)),
                b"\0" if self.first_view is None else b"\1" + _encode_mark(self.first_view),
                _encode_mark(self.witnessed),
                struct.pack(">QQQIII", *astuple(self.store)),
            ]
        )


def _encode_mark(mark: WriteMark) -> bytes:
    return struct.pack(">Q16s", mark.slot, mark.digest)
