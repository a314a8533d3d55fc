"""A P4 switch as tables, counters and multicast groups, whichever protocol reaches it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol


@dataclass(frozen=True)
class Entry:
    """Names are those in p4/body. Every key field matches exactly."""

    table: str
    key: Mapping[str, int]
    action: str = "NoAction"
    data: Mapping[str, int] = field(default_factory=dict, repr=False)  # May hold a key.


class Change(Enum):
    INSERT = auto()
    MODIFY = auto()
    DELETE = auto()


class Tables(Protocol):
    """One connection. After a SequencerError it is good only for close()."""

    def read(self, table: str) -> list[Entry]: ...

    def write(self, change: Change, entry: Entry) -> None: ...

    def set_replicas(self, multicast_group: int, ports: Sequence[int]) -> None:
        """Replica ids count from 1, and ports may repeat. With no ports, the group is deleted."""

    def read_counters(self, counter: str, indexes: Sequence[int]) -> list[int]: ...

    def clear_counter(self, counter: str, index: int) -> None: ...

    def close(self) -> None: ...
