"""What an enclave is told when it starts, encoded as enclave/boundary/provision.h reads it."""

import struct
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from enum import IntEnum
from typing import Self

from stampede.directives import Directive
from stampede.keys import DiskKey, WriteMark
from stampede.wire import optional, vector


class Durability(IntEnum):
    DISK = 0
    MEMORY = 1


class SyncSchedule(IntEnum):
    CONSTANT = 0
    RANDOM = 1
    ROUND_ROBIN = 2


@dataclass(frozen=True)
class ClusterSettings:
    """See enclave/config.h."""

    group: int
    durability: Durability = Durability.DISK
    early_ackers: int = 0
    sync_schedule: SyncSchedule = SyncSchedule.ROUND_ROBIN
    packet_bytes: int = 1472
    use_sequencer: bool = True
    max_sessions: int = 4096
    max_session_bytes: int = 16 << 20
    protocol: str = "ordered"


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
    replica: int
    control: bytes = field(repr=False)
    directive: Directive
    old_disk_keys: Sequence[DiskKey] = ()
    first_view: WriteMark | None = None
    witnessed: WriteMark = field(default_factory=WriteMark)
    store: StoreSettings = field(default_factory=StoreSettings)

    def encode(self) -> bytes:
        return b"".join(
            [
                struct.pack(">IBBBH?II", *astuple(self.cluster)[:-1]),
                vector(bytes([byte]) for byte in self.cluster.protocol.encode()),
                struct.pack(">I32s", self.replica, self.control),
                self.directive.encode(),
                vector(key.encode() for key in self.old_disk_keys),
                optional(self.first_view.encode() if self.first_view else None),
                self.witnessed.encode(),
                struct.pack(">QQQIII", *astuple(self.store)),
            ]
        )
