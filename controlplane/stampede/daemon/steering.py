"""Takes each change that has been decided one step further, or says what it is waiting for.

All progress is in the decisions, so a control plane that was killed goes on where it stopped. It
loses only its timers, and no step relies on one for safety.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from stampede.changes import names, owe_rotation, settle_on
from stampede.daemon.keeping_up import KeepingUp
from stampede.daemon.sighting import Sighting
from stampede.decisions import Decisions, Keys, Start
from stampede.directory import replica_name
from stampede.keys import Generation

STRAGGLER_SECONDS = 2.0  # How long one host can hold up what a quorum has done.
CLIENT_SWITCH_SECONDS = 0.2  # For busy clients to fetch their new key, while the old one works.
HANDOVER_SECONDS = 15.0  # Enough to depose a leader that does not give way.

Step = Decisions | str | None  # New decisions, what is awaited, or nothing to do.


@dataclass(frozen=True)
class Facts:
    decisions: Decisions
    starts: Mapping[int, Start]
    sighting: Sighting
    epoch: int  # The last that was issued.
    rotate_seconds: float | None
    date: float  # Unix time, for the schedule.
    now: float  # Monotonic time, for patience.
    can_move_leader: bool = True


@dataclass
class Course:
    decisions: Decisions | None = None
    waiting: dict[str, str] = field(default_factory=dict)  # By topic.
    restart: int | None = None  # Whose host is to restart its enclave.


class Steering:
    def __init__(self) -> None:
        self._timers: dict[str, tuple[object, float]] = {}  # For what each runs, and since when.
        self._restarted: dict[int, int] = {}  # The incarnation that each host was asked to end.
        self._keeping_up = KeepingUp()

    def steer(self, facts: Facts) -> Course:
        """Makes at most one new decision."""
        self._facts, self._course = facts, Course()
        topics: dict[str, Callable[[Decisions], Step]] = {
            "directive": lambda it: self._undelivered(it, "directive", replace(it, serial=0)),
            "keys": self._rotate,
            "members": self._change_members,
            "leaving": self._see_off,
            "leader": self._move_leader,
            "obstruction": self._depose_deaf_leader,
            "upgrade": self._upgrade,
            "disks": self._retire_disk_keys,
        }
        for topic, advance in topics.items():
            step = advance(facts.decisions)
            if isinstance(step, Decisions):
                self._course.decisions = self._course.decisions or step
            if step is not None:
                self._course.waiting[topic] = step if isinstance(step, str) else ""
        return self._course

    def _has_waited(self, seconds: float, timer: str, subject: object) -> bool:
        """A timer starts over only for a new `subject`, so nothing that a host does resets it."""
        if timer not in self._timers or self._timers[timer][0] != subject:
            self._timers[timer] = subject, self._facts.now
        return self._facts.now - self._timers[timer][1] >= seconds

    def _undelivered(self, decisions: Decisions, timer: str, subject: object) -> str | None:
        """Any quorum that can still commit must meet an enclave that has the directive.

        One that has never been in an established view does not count: its host may keep an earlier
        copy of it in service, on the old directive.
        """
        proven = self._facts.sighting.proven
        late = {id for id in decisions.ids if id in proven and not self._is_directed(id)}
        have = {id for id, testimony in proven.items() if testimony.roster} - late
        for roster in (decisions.roster, *decisions.targets):
            if len(have.intersection(roster.ids)) < roster.quorum:
                return f"{names(set(roster.ids) - have)} to take the newest directive, in a view"
        if self._has_waited(STRAGGLER_SECONDS, timer, subject) or not late:
            return None
        return f"{names(late)} to take the newest directive"

    def _is_directed(self, replica: int) -> bool:
        testimony = self._facts.sighting.proven.get(replica)
        return testimony is not None and testimony.directive >= self._facts.decisions.serial

    def _rotate(self, decisions: Decisions) -> Step:
        keys, facts = decisions.keys, self._facts
        if keys.next:
            switched = replace(keys, previous=keys.current, current=keys.next, next=None)
            return self._undelivered(decisions, "keys", keys) or replace(decisions, keys=switched)
        if keys.previous:
            ended = Keys(since=facts.date, current=keys.current, owed=keys.owed)
            return (
                self._undelivered(decisions, "keys", keys)
                or self._not_switched(keys.current)
                or replace(decisions, keys=ended)
            )
        # A date in the future, left by a clock that was wrong, must not put rotation off.
        due = facts.rotate_seconds and abs(facts.date - keys.since) >= facts.rotate_seconds
        if not keys.owed and not due:
            return None
        number = keys.current.number + 1
        number += number % 256 == 0  # Packets carry the low byte, and 0 marks a knock.
        made = Generation(number, max(facts.epoch + 1, keys.current.first_epoch))
        return replace(decisions, keys=replace(keys, next=made, owed=None))

    def _not_switched(self, generation: Generation) -> str | None:
        stale = 0 < self._facts.sighting.epoch < generation.first_epoch
        if stale and not self._has_waited(STRAGGLER_SECONDS, "epoch", generation):
            return "the sequencer to stamp with the new key"
        if not self._has_waited(CLIENT_SWITCH_SECONDS, "clients", generation):
            return "clients to switch to the new key"
        return None

    def _retire_disk_keys(self, decisions: Decisions) -> Step:
        current, proven = decisions.keys.current.number, self._facts.sighting.proven
        oldest = {id: min(it.oldest_disk_key, current) for id, it in proven.items()}
        members = tuple(
            replace(member, disk_floor=max(member.disk_floor, oldest.get(member.id, 0)))
            for member in decisions.members
        )
        if members != decisions.members:
            return replace(decisions, members=members)
        behind = [it.id for it in members if it.id in proven and it.disk_floor < current]
        return f"{names(behind)} to store a snapshot under the new disk key" if behind else None

    def _change_members(self, decisions: Decisions) -> Step:
        sighting = self._facts.sighting
        if wanted := decisions.wanted:
            newcomers = set(wanted.ids) - set(decisions.roster.ids)
            if absent := newcomers - set(sighting.proven):
                return f"{names(absent)} to start"
            if behind := newcomers - sighting.healthy:
                return f"{names(behind)} to catch up"
            if len(sighting.healthy.intersection(wanted.ids)) < wanted.quorum:
                return f"{names(set(wanted.ids) - sighting.healthy)} to join the view"
            return replace(decisions, wanted=None, targets=(wanted,))
        if not decisions.targets:
            return None
        target = decisions.targets[-1]
        if any(testimony.roster == target.number for testimony in sighting.proven.values()):
            return settle_on(decisions, target)
        return f"a view of {names(target.ids)} alone"

    def _see_off(self, decisions: Decisions) -> Step:
        if not decisions.leaving:
            return None
        running = [it.id for it in decisions.leaving if it.id in self._facts.sighting.proven]
        if running and not self._has_waited(STRAGGLER_SECONDS, "leaving", decisions.leaving):
            return f"{names(running)} to stop"
        return replace(decisions, leaving=())

    def _move_leader(self, decisions: Decisions) -> Step:
        wish = decisions.leader
        if wish is None:
            self._timers.pop("lead", None)
            return None
        if self._facts.sighting.leader == wish or self._has_waited(HANDOVER_SECONDS, "lead", wish):
            return replace(decisions, leader=None)
        return f"{replica_name(wish)} to take the lead"

    def _depose_deaf_leader(self, decisions: Decisions) -> Step:
        """A leader's host may withhold the directive that replaces it. New keys shut it out."""
        leader, keys = self._facts.sighting.leader, decisions.keys
        needed = decisions.changing_members or decisions.leader is not None
        rotating = keys.owed or keys.next or keys.previous
        if leader is None or self._is_directed(leader) or not needed or rotating:
            self._timers.pop("deaf", None)
            return None
        if not self._has_waited(STRAGGLER_SECONDS, "deaf", leader):
            return None
        return owe_rotation(decisions, f"{replica_name(leader)} leads and takes no directive")

    def _upgrade(self, decisions: Decisions) -> Step:
        upgrade, starts, sighting = decisions.upgrade, self._facts.starts, self._facts.sighting
        if upgrade is None:
            self._restarted.clear()
            self._keeping_up = KeepingUp()
            return None
        if out := set(decisions.ids) - sighting.healthy:
            return f"{names(out)} to install a view"
        old = [id for id in decisions.ids if starts[id].measurement not in upgrade.measurements]
        if not old:
            retired = (*decisions.retired, *upgrade.outgoing)
            done = replace(decisions, upgrade=None, allowed=upgrade.measurements, retired=retired)
            return owe_rotation(done, "the old enclave was retired") if upgrade.outgoing else done
        if decisions.leader is not None:
            return "the leader to hand over"
        if not self._keeping_up.holds(sighting, self._facts.now):
            return "every replica to keep up with the leader"
        replica = min(old, key=lambda id: (id == sighting.leader, id))
        if replica == sighting.leader and len(decisions.ids) > 1 and self._facts.can_move_leader:
            return replace(decisions, leader=min(set(decisions.ids) - {replica}))
        return self._restart(replica)

    def _restart(self, replica: int) -> str:
        start, name = self._facts.starts[replica], replica_name(replica)
        if self._restarted.setdefault(replica, start.incarnation) == start.incarnation:
            self._course.restart = replica
            return f"{name} to restart"
        return (
            f"the new enclave to be installed on the host of {name}, and restarted there: "
            f"it came back as {start.measurement.hex()}"
        )
