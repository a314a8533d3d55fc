"""What an operator can tell the running control plane. It decides, and the pilot carries out."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from stampede import changes
from stampede.daemon.epochs import SequencerWatch
from stampede.daemon.memo import MemoKeeper
from stampede.daemon.pilot import Pilot
from stampede.decisions import Decisions
from stampede.errors import StampedeError
from stampede.governance import Permission
from stampede.spec import ClusterSpec
from stampede.state import State

LOOK_SECONDS = 2.0
SETTLE_SECONDS = 3.0  # A view change in passing is no reason to refuse.

ReplicaId = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Digest = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
Change = Callable[[Decisions], Decisions]


@dataclass(frozen=True)
class Arguments:
    name: str = ""
    permissions: tuple[Permission, ...] | None = None
    replica: ReplicaId = 0
    newcomers: dict[ReplicaId, Digest] = field(default_factory=dict)  # Their hosts' keys.
    removed: tuple[ReplicaId, ...] = ()
    max_rolled_back: int | None = None
    measurements: tuple[Digest, ...] = ()


@dataclass(frozen=True)
class Commands:
    spec: ClusterSpec
    state: State
    memo: MemoKeeper
    pilot: Pilot
    sequencers: SequencerWatch

    def run(self, name: str, arguments: dict[str, Any]) -> dict[str, int]:
        """Gives the serial from which `progress` tells of this command."""
        try:
            given = msgspec.convert(arguments, Arguments, str_keys=True)
        except msgspec.ValidationError as error:
            raise StampedeError(f"bad arguments for {name}: {error}") from None
        self._require_support(name)
        match name:
            case "keys.rotate":
                self._decide(lambda it, _: changes.owe_rotation(it, "the owner asked"))
            case "clients.issue":
                self._decide(
                    lambda it, _: changes.issue_client(
                        it, given.name, given.permissions, time.time()
                    )
                )
            case "clients.revoke":
                self._insist(lambda it: changes.revoke_client(it, given.name))
            case "leader.move":
                self._decide(lambda it, healthy: changes.move_leader(it, given.replica, healthy))
            case "members.check":
                self._change_members(self.state.intentions(), self._healthy(), given)
            case "members.change":
                self._decide(lambda it, healthy: self._change_members(it, healthy, given))
            case "members.abort":
                self._insist(changes.abort_change)
            case "upgrade.begin":
                self._decide(lambda it, healthy: self._upgrade(it, healthy, given))
            case "upgrade.abort":
                self._insist(changes.abort_upgrade)
            case "sequencer.switch":
                self.sequencers.switch(self.spec, self.state, given.name)
            case _:
                raise StampedeError(f"the control plane has no command {name}: restart it")
        self.pilot.hurry()
        with self.state.transaction():
            return {"serial": self.state.decisions().serial + bool(self.state.proposal())}

    def _change_members(self, it: Decisions, healthy: set[int], given: Arguments) -> Decisions:
        replication = self.state.cluster().replication
        return changes.change_members(
            it, given.newcomers, given.removed, given.max_rolled_back, healthy, replication
        )

    def _upgrade(self, it: Decisions, healthy: set[int], given: Arguments) -> Decisions:
        running = [start.measurement for id, start in self.state.starts().items() if id in it.ids]
        replication = self.state.cluster().replication
        return changes.begin_upgrade(it, given.measurements, running, healthy, replication)

    def _require_support(self, name: str) -> None:
        protocol: str = self.spec.protocol
        fixed = name.startswith("members.") and protocol != "ordered"
        if fixed or (name == "leader.move" and not self.spec.can_move_leader):
            raise StampedeError(
                f"the {protocol} protocol has no `{name.partition('.')[0]}` commands"
            )

    def _healthy(self) -> set[int]:
        """Refuses unless the cluster serves."""
        self.state.require_standing()
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            sighting = self.pilot.look(self.state, LOOK_SECONDS)
            settled = sighting.leader is not None and sighting.healthy == set(sighting.proven)
            if settled or time.monotonic() > deadline:
                break
            time.sleep(0.05)
        if sighting.leader is None:
            raise StampedeError("the cluster is not serving, so nothing was changed: see `status`")
        return sighting.healthy

    def _decide(self, change: Callable[[Decisions, set[int]], Decisions]) -> None:
        healthy = self._healthy()
        self.memo.check(self.state)
        self._insist(lambda decisions: change(decisions, healthy))

    def _insist(self, change: Change) -> None:
        """Is recorded even while the cluster is down, and takes effect when it is back."""
        with self.memo.lock:
            self.state.require_standing()
            self.state.propose(change)
