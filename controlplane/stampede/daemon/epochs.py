"""Keeps exactly one live sequencer programmed with the newest epoch."""

import logging
from collections.abc import Mapping

from stampede.sequencers import Group, Sequencer, SequencerError, Status
from stampede.spec import ClusterSpec, SequencerSpec
from stampede.state import State

log = logging.getLogger(__name__)


class SequencerWatch:
    """An epoch is issued before it is programmed and is never programmed twice, so no crash of the
    control plane or of a sequencer can start one counter over."""

    def __init__(self, spec: ClusterSpec, state: State, drivers: Mapping[str, Sequencer]) -> None:
        self._spec = spec
        self._state = state
        self._drivers = drivers
        self._problems: dict[str, str] = {}

    def check(self) -> None:
        cluster = self._state.cluster()
        # The one in use goes first, so the group stays on a standby that has taken over.
        candidates = sorted(self._spec.sequencers, key=lambda each: each.name != cluster.sequencer)
        served = False
        for sequencer in candidates:
            driver = self._drivers[sequencer.name]
            try:
                status = driver.status()
                if served:
                    self._retire(sequencer, status)
                elif sequencer.name != cluster.sequencer or status.needs_new_epoch(
                    self._spec.group, cluster.epoch
                ):
                    self._open_epoch(sequencer)
                served = True
                self._problems.pop(sequencer.name, None)
            except SequencerError as error:
                if self._problems.get(sequencer.name) != str(error):
                    self._problems[sequencer.name] = str(error)
                    log.warning("%s: %s", sequencer.name, error)

    def _open_epoch(self, sequencer: SequencerSpec) -> None:
        group = self._spec.group
        epoch = self._state.issue_epoch(sequencer.name)
        key = self._state.keyring().stamp_key(group, epoch)
        self._drivers[sequencer.name].program(
            Group(group, epoch, key, *self._spec.group_endpoint, self._spec.members(sequencer.name))
        )
        log.info("%s stamps in epoch %d", sequencer.name, epoch)

    def _retire(self, sequencer: SequencerSpec, status: Status) -> None:
        """One that comes back with an old epoch would only add packets that replicas drop."""
        if self._spec.group in status.groups:
            self._drivers[sequencer.name].remove(self._spec.group)
            log.info("%s is a standby", sequencer.name)
