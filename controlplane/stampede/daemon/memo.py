"""Writes each decision into the cluster's own replicated state, before it takes effect.

That memo outlives this machine. A control plane that is restored from a backup reads it and claims
the next era, after which the cluster takes no memo from the one before.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from stampede.changes import owe_rotation
from stampede.decisions import Decisions, Start
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.governance import FencedError, Governance, Governed, StaleError
from stampede.spec import ClusterSpec, SequencerSpec, load_spec, save_spec
from stampede.state import ERA_SHIFT, HINDRANCES, State, checked_era

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Memo:
    format: Literal[1]
    cluster_id: bytes  # Data that is restored from a backup brings its old cluster's memo along.
    decisions: Decisions
    starts: dict[int, Start]
    spec: ClusterSpec


class MemoKeeper:
    """Any thread may call it, with a `State` of its own."""

    def __init__(self, directory: ClusterDirectory, connect: Callable[[State], Governance]) -> None:
        self.lock = threading.RLock()  # Held from reading decisions to proposing new ones.
        self._directory = directory
        self._connect = connect
        self._is_ours = False

    def check(self, state: State) -> None:
        """Makes sure that the memo holds nothing that `state` does not know."""
        with self.lock:
            state.require_standing()
            if self._is_ours:
                return
            cluster, stored = state.cluster(), self._connect(state).read()
            memo = _decode(stored)
            if memo and memo.cluster_id != cluster.id:
                with state.transaction():
                    state.update(era=checked_era(max(cluster.era, stored.era + 1)))
                    state.propose(lambda decisions: _inherit(decisions, memo))
            elif stored.era > cluster.era or stored.version > cluster.offered:
                stand_down(state)
                raise StampedeError(HINDRANCES["outdated"])
            elif memo and memo.spec != load_spec(self._directory):
                self._learn_spec(state, memo)
                state.renew_memo()  # A `reconfigure` may have been cut short.
            self._is_ours = True

    def write(self, state: State) -> None:
        """Puts the proposal into effect. If that fails it stays proposed."""
        with self.lock:
            if state.proposal() is None:
                return
            self.check(state)
            decisions, starts = state.offer()
            cluster, spec = state.cluster(), load_spec(self._directory)
            memo = msgspec.json.encode(Memo(1, cluster.id, decisions, starts, spec))
            try:
                self._connect(state).write(cluster.era, decisions.serial, memo, decisions.grants())
            except (FencedError, StaleError):
                self._is_ours = False
                self.check(state)
                raise
            with state.transaction():
                state.enact(decisions, starts)
                if load_spec(self._directory) != spec:
                    state.renew_memo()

    def take_over(self, state: State, find_starts: Callable[[list[int]], dict[int, Start]]) -> None:
        """Ends a restore. A kill on the way only wastes an era."""
        with self.lock:
            cluster, governance = state.cluster(), self._connect(state)
            blind = cluster.standing == "blind"  # It has opened an era on trust already.
            stored = governance.read()
            _decode(stored)  # One that we cannot read must not cost an era at each try.
            held = stored.era
            era = checked_era(max(held + 1, cluster.era + (not blind)))
            memo = _decode(governance.claim(held, era))
            decisions = ours = state.intentions()
            if memo and memo.cluster_id != cluster.id:
                decisions = _inherit(ours, memo)
            elif memo:
                self._learn_spec(state, memo)
                state.record_starts(memo.starts)
                if memo.decisions.serial > cluster.offered:
                    decisions = memo.decisions
            if blind:
                decisions = replace(decisions, keys=ours.keys)
                decisions = owe_rotation(decisions, "the control plane was restored on trust")
            state.record_starts(find_starts(decisions.ids))
            with state.transaction():
                epoch = max(cluster.epoch, era << ERA_SHIFT)
                serial = max(ours.serial, era << 32) + 1
                state.update(standing="current", era=era, epoch=epoch, sequencer=None)
                state.update(offered=max(cluster.offered, serial), policy_in_doubt=False)
                state.log("state", f"read the memo and took over, in era {era}")
                state.enact(replace(decisions, serial=serial))
            self._is_ours = True

    def _learn_spec(self, state: State, memo: Memo) -> None:
        """An older one may allow an enclave or a sequencer that has been taken out since."""
        with state.transaction():  # Against a `reconfigure`.
            ours = load_spec(self._directory)
            newer = memo.spec.edition > ours.edition
            if (spec := memo.spec if newer else _completed(ours, memo)) != ours:
                save_spec(self._directory, spec)
            if newer:
                state.log("state", "took the cluster's description from the memo")
        if spec.controlplane != ours.controlplane:
            log.warning("the memo has other [controlplane] settings: restart the control plane")


def _completed(spec: ClusterSpec, memo: Memo) -> ClusterSpec:
    """A description made after a restore may lack members, and hold keys that were replaced."""
    known = {place.id for place in spec.replicas}
    members = (place for place in memo.spec.replicas if place.id in memo.decisions.ids)
    enrolled = {each.name: each for each in memo.spec.sequencers}

    def checked(sequencer: SequencerSpec) -> SequencerSpec:
        if sequencer.enrolled_in > memo.spec.edition:
            return sequencer
        return sequencer.enrolled_as(enrolled.get(sequencer.name, replace(sequencer, host_key="")))

    return replace(
        spec,
        replicas=(*spec.replicas, *(place for place in members if place.id not in known)),
        sequencers=tuple(map(checked, spec.sequencers)),
    )


def stand_down(state: State) -> None:
    with state.transaction():
        state.update(standing="outdated")
        state.log("state", "found that the cluster has had newer orders, and stopped issuing")


def _inherit(decisions: Decisions, memo: Memo) -> Decisions:
    """The restored data still knows the old clients' ids, as the owners of leases."""
    return replace(decisions, last_client=max(decisions.last_client, memo.decisions.last_client))


def _decode(stored: Governed) -> Memo | None:
    try:
        return msgspec.json.decode(stored.memo, type=Memo) if stored.memo else None
    except msgspec.DecodeError as error:
        raise StampedeError(f"the cluster's memo is of another version: {error}") from None
