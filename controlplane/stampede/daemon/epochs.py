"""Keeps exactly one live sequencer programmed with the newest epoch."""

import logging
import threading
from collections.abc import Callable

from stampede.decisions import Decisions
from stampede.errors import StampedeError
from stampede.sequencers import Group, Sequencer, SequencerError, Status
from stampede.spec import ClusterSpec
from stampede.state import HINDRANCES, State

log = logging.getLogger(__name__)


class SequencerWatch:
    """An epoch is issued before it is programmed and is never programmed twice, so no crash of the
    control plane or of a sequencer can start one counter over."""

    def __init__(self, driver: Callable[[str], Sequencer]) -> None:
        self.epochs_opened = 0
        self._driver = driver
        self._lock = threading.Lock()
        self._problems: dict[str, str] = {}

    def check(self, spec: ClusterSpec, state: State) -> None:
        with self._lock:
            cluster, decisions = state.cluster(), state.decisions()
            if not cluster.issues or cluster.policy_in_doubt:
                return
            # The one in use goes first, so the group stays on a standby that has taken over.
            names = sorted(
                (it.name for it in spec.sequencers), key=lambda it: it != cluster.sequencer
            )
            served = False
            for name in names:
                try:
                    status = self._driver(name).status()
                    if served:
                        self._retire(spec, name, status)
                    elif (
                        name != cluster.sequencer
                        or cluster.wiring != _wiring(spec, name, decisions)
                        or status.needs_new_epoch(spec.group, cluster.epoch)
                    ):
                        self._open_epoch(spec, state, name)
                    served = True
                    self._problems.pop(name, None)
                except SequencerError as error:
                    if self._problems.get(name) != str(error):
                        self._problems[name] = str(error)
                        log.warning("%s: %s", name, error)

    def switch(self, spec: ClusterSpec, state: State, name: str) -> None:
        names = [sequencer.name for sequencer in spec.sequencers]
        if name not in names:
            raise StampedeError(
                f"no sequencer is named {name!r}: there is {', '.join(names) or 'none'}"
            )
        if (cluster := state.cluster()).policy_in_doubt:
            raise StampedeError(HINDRANCES[cluster.standing])
        with self._lock:
            try:
                self._driver(name).status()
                if state.cluster().sequencer != name:
                    self._open_epoch(spec, state, name)
            except SequencerError as error:
                raise StampedeError(f"cannot switch to {name}: {error}") from None
        self.check(spec, state)

    def _open_epoch(self, spec: ClusterSpec, state: State, name: str) -> None:
        with state.transaction():
            decisions = state.decisions()
            epoch = state.issue_epoch(name, _wiring(spec, name, decisions))
            # A generation that is only proposed has claimed the coming epochs already.
            keys = state.keyring().traffic_keys(state.intentions().keys.for_epoch(epoch))
        members = spec.members(name, [it for it in spec.replicas if it.id in decisions.ids])
        key = keys.stamp_key(spec.group, epoch)
        self._driver(name).program(Group(spec.group, epoch, key, *spec.group_endpoint, members))
        self.epochs_opened += 1
        log.info("%s stamps in epoch %d", name, epoch)

    def _retire(self, spec: ClusterSpec, name: str, status: Status) -> None:
        """One that comes back with an old epoch would only add packets that replicas drop."""
        if spec.group in status.groups:
            self._driver(name).remove(spec.group)
            log.info("%s is a standby", name)


def _wiring(spec: ClusterSpec, sequencer: str, decisions: Decisions) -> str:
    """An epoch is for one generation of keys and one set of receivers."""
    members = spec.members(sequencer, [it for it in spec.replicas if it.id in decisions.ids])
    return f"{decisions.keys.current.number} {spec.group_address} {members}"
