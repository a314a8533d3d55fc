"""What the control plane knows about a sequencer, whatever it runs on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Protocol

from stampede.errors import StampedeError

KEY_BYTES = 8
MAX_MEMBERS = 9
ROCE_PORT = 4791
LAST_NUMBER = 2**32 - 1
# Leaves over ten seconds to open a new epoch at 20 million packets a second.
RENEWAL_NUMBER = LAST_NUMBER - 2**28

TIMEOUT_SECONDS = 5

COUNTERS = ("stamped", "forwarded", "malformed", "unknown_group", "already_stamped", "exhausted")


class SequencerError(StampedeError):
    """The sequencer cannot be reached, or refused."""


def parse_ip(text: str) -> IPv4Address:
    try:
        return IPv4Address(text)
    except ValueError:
        raise SequencerError(f"{text!r} is not an IPv4 address") from None


def parse_mac(text: str) -> bytes:
    if not re.fullmatch(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", text, re.IGNORECASE):
        raise SequencerError(f"{text!r} is not a MAC address")
    return bytes.fromhex(text.replace(":", ""))


@dataclass(frozen=True)
class Member:
    """Where one copy of each stamped packet goes.

    The software sequencer needs only `ip` and `port`. The others write frames, so they also need
    the next hop's `mac` and the `link` to it: an interface name for XDP, a port number for P4.
    """

    ip: str
    port: int
    mac: str = "00:00:00:00:00:00"
    link: str = ""


@dataclass(frozen=True)
class Group:
    """One epoch of one group. Senders reach it at `ip` and `port`, which groups may share.

    On ROCE_PORT it is a RoCEv2 multicast group, and only its members' links matter.
    """

    id: int
    epoch: int
    key: bytes = field(repr=False)
    ip: str
    port: int
    members: tuple[Member, ...]
    first_number: int = 1

    def __post_init__(self) -> None:
        if len(self.key) != KEY_BYTES:
            raise SequencerError(f"a stamp key has {KEY_BYTES} bytes, not {len(self.key)}")
        if not 1 <= len(self.members) <= MAX_MEMBERS:
            raise SequencerError(f"a group has 1 to {MAX_MEMBERS} members, not {len(self.members)}")
        if self.port == ROCE_PORT and not parse_ip(self.ip).is_multicast:
            raise SequencerError(f"a RoCE group needs a multicast address, not {self.ip}")
        for name, value in (("epoch", self.epoch), ("first number", self.first_number)):
            if not 1 <= value <= LAST_NUMBER:
                raise SequencerError(f"the {name} must be from 1 to {LAST_NUMBER}, not {value}")


@dataclass(frozen=True)
class GroupStatus:
    epoch: int
    next_number: int  # LAST_NUMBER + 1 once the epoch is used up.


@dataclass(frozen=True)
class Status:
    groups: Mapping[int, GroupStatus]
    counters: Mapping[str, int]  # Packets since the sequencer started, for each of COUNTERS.

    def needs_new_epoch(self, group: int, epoch: int) -> bool:
        """Whether the sequencer has lost `epoch` of `group`, or will soon have used it up."""
        held = self.groups.get(group)
        return held is None or held.epoch != epoch or held.next_number >= RENEWAL_NUMBER


class Sequencer(Protocol):
    """A driver. It connects when it is used, so it outlives restarts of its sequencer."""

    def program(self, group: Group) -> None:
        """Switch to the group's key, epoch, counter and members at once.

        An epoch no higher than the one that the sequencer holds is refused.
        """

    def remove(self, group: int) -> None:
        """Stop stamping for a group, if the sequencer holds it."""

    def status(self) -> Status:
        """Read back what the sequencer holds."""

    def close(self) -> None:
        """Let go of the sequencer, which keeps stamping."""
