"""All that the owner has decided: members, clients, keys and code, and how far each change has got.

A decision takes effect only once the cluster's memo holds it, so a control plane that is restored
from an old backup finds every one there.
"""

import struct
from dataclasses import dataclass, field

from stampede.directory import replica_name
from stampede.errors import StampedeError
from stampede.governance import Permission
from stampede.keys import Generation
from stampede.wire import vector

CONTROL_CLIENT = 0  # The control plane's own, which reads and writes the memo.
OWNER_CLIENT = 1
OWNER_NAME = "owner"
FOUNDING_ROSTER = 1
# As in enclave/wire/limits.h.
MAX_MEMBERS = 9
MAX_CLIENTS = 512


@dataclass(frozen=True)
class Start:
    """One start of an enclave."""

    incarnation: int
    measurement: bytes


@dataclass(frozen=True)
class Member:
    id: int
    host_key: bytes
    disk_floor: int = 1  # It is never given the disk key of an older generation.

    @property
    def name(self) -> str:
        return replica_name(self.id)


@dataclass(frozen=True)
class Roster:
    number: int
    ids: tuple[int, ...]  # Rising.
    max_crashed: int
    max_rolled_back: int

    @property
    def quorum(self) -> int:
        """How many it takes to commit."""
        return len(self.ids) - self.max_crashed

    def encode(self) -> bytes:
        ids = vector(struct.pack(">I", id) for id in self.ids)
        return self.number.to_bytes(4) + ids + bytes([self.max_crashed, self.max_rolled_back])


@dataclass(frozen=True)
class Client:
    id: int
    name: str
    issued: float  # Unix time.
    permissions: tuple[Permission, ...] | None = None  # None for full access.


@dataclass(frozen=True)
class Keys:
    """A rotation fills `next`, shifts the three, and then empties `previous`."""

    since: float  # When the last rotation ended.
    current: Generation = field(default_factory=Generation)  # Everything is sealed under this.
    next: Generation | None = None
    previous: Generation | None = None
    owed: str | None = None  # Why a rotation must begin.

    @property
    def accepted(self) -> list[Generation]:
        return [each for each in (self.previous, self.current, self.next) if each]

    def for_epoch(self, epoch: int) -> Generation:
        return [each for each in self.accepted if each.first_epoch <= epoch][-1]


@dataclass(frozen=True)
class Upgrade:
    measurements: tuple[bytes, ...]  # One image has two: on hardware, and in simulation.
    outgoing: tuple[bytes, ...]  # What the replicas ran when it began.


@dataclass(frozen=True)
class Decisions:
    serial: int  # Of the directive that carries them, and the version of the memo.
    keys: Keys

    members: tuple[Member, ...]  # Voters and newcomers, by rising id.
    last_replica: int
    roster: Roster  # The newest that an enclave has proved.
    wanted: Roster | None = None  # It becomes a target once its newcomers have caught up.
    targets: tuple[Roster, ...] = ()  # Replicas aim for the last, and may be at any.
    leaving: tuple[Member, ...] = ()  # No members any more, and still to be told so.
    leader: int | None = None  # Who has been asked to lead.

    clients: tuple[Client, ...] = ()
    last_client: int = OWNER_CLIENT  # Without the bit that marks a limited client.

    upgrade: Upgrade | None = None
    allowed: tuple[bytes, ...] = ()  # Measurements, beside those of the cluster file's policy...
    retired: tuple[bytes, ...] = ()  # ...and whatever that says.

    @property
    def ids(self) -> list[int]:
        return [member.id for member in self.members]

    @property
    def changing_members(self) -> bool:
        return bool(self.wanted or self.targets)

    def member(self, replica: int) -> Member:
        return next(member for member in self.members if member.id == replica)

    def client(self, name: str) -> Client:
        for client in self.clients:
            if client.name == name:
                return client
        raise StampedeError(f"no client is named {name!r}: see `clients list`")

    def grants(self) -> dict[int, tuple[Permission, ...]]:
        return {each.id: each.permissions for each in self.clients if each.permissions is not None}
