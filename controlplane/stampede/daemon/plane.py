"""The control plane's logic in one object. Whoever runs it brings the connections."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

from stampede.attestation import Refused
from stampede.bundles import write_control_bundle
from stampede.daemon.commands import Commands
from stampede.daemon.epochs import SequencerWatch
from stampede.daemon.memo import MemoKeeper
from stampede.daemon.pacing import Pacing
from stampede.daemon.pilot import Ask, Pilot
from stampede.daemon.provisioning import provision
from stampede.decisions import MAX_MEMBERS
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.governance import Governance
from stampede.sequencers import Sequencer
from stampede.spec import load_spec
from stampede.state import State

SEQUENCER_POLL_SECONDS = 0.1
MEMO_SECONDS = 2.0

log = logging.getLogger(__name__)


class ControlPlane:
    """Any thread may call it."""

    def __init__(
        self, directory: ClusterDirectory, ask: Ask, driver: Callable[[str], Sequencer]
    ) -> None:
        self._directory = directory
        self._memo = MemoKeeper(directory, self._governance)
        self._pilot = Pilot(directory, ask, self._memo)
        self._sequencers = SequencerWatch(driver)
        self._pacing = Pacing()
        self._counts = Counter(attestations_accepted=0, attestations_refused=0)
        self._bundle_for: object = None

    def start(self) -> None:
        duties = [
            (self._pilot.round, self._pilot.rest),
            (self._check_sequencers, lambda: time.sleep(SEQUENCER_POLL_SECONDS)),
        ]
        for duty in duties:
            threading.Thread(target=self._repeat, args=duty, daemon=True).start()

    def enrolled(self, replica: int, host_key: bytes) -> bool:
        """One that is leaving stays connected until it has been told, and gets no keys."""
        with State(self._directory) as state:
            decisions = state.decisions()
        known = (*decisions.members, *decisions.leaving)
        return any((member.id, member.host_key) == (replica, host_key) for member in known)

    def attest(self, send: Callable[[object], None], receive: Callable[[], Any]) -> None:
        """One exchange. The caller sends a refusal, or any other error as a reason to ask again."""
        hello = receive()
        self._pilot.await_inquiry()
        try:
            with State(self._directory) as state:
                provision(load_spec(self._directory), state, self._pacing, hello, send, receive)
        except Refused as refusal:
            replica = hello.get("replica") if isinstance(hello, dict) else None
            who = replica_name(replica % 2**32) if type(replica) is int else "a host"
            self.record_refusal(f"{who}: {refusal}")
            raise
        self._counts["attestations_accepted"] += 1
        self._pilot.hurry()

    def record_refusal(self, text: str) -> None:
        self._counts["attestations_refused"] += 1
        with State(self._directory) as state:
            state.log("refusal", text[:500])

    def operate(self, name: str, arguments: dict[str, Any]) -> Any:
        with State(self._directory) as state:
            if name == "progress":
                return self._progress(state)
            spec = load_spec(self._directory)
            return Commands(spec, state, self._memo, self._pilot, self._sequencers).run(
                name, arguments
            )

    def _check_sequencers(self, state: State) -> None:
        self._pilot.has_inquired.wait()
        self._sequencers.check(load_spec(self._directory), state)

    def _progress(self, state: State) -> dict[str, Any]:
        progress, cluster, decisions = self._pilot.progress, state.cluster(), state.decisions()
        return {
            "serial": progress.serial,
            "busy": sorted(progress.waiting),
            "waiting": {topic: text for topic, text in progress.waiting.items() if text},
            "leader": progress.sighting.leader,
            "leader_epoch": progress.sighting.epoch,
            "standing": cluster.standing,
            "era": cluster.era,
            "epoch": cluster.epoch,
            "sequencer": cluster.sequencer,
            "key_generation": decisions.keys.current.number,
            "roster": decisions.roster.number,
            "counts": {**self._counts, "epochs_opened": self._sequencers.epochs_opened},
        }

    def _governance(self, state: State) -> Governance:
        """Only the memo's keeper calls this, under its lock."""
        bundle = self._directory.controlplane / "governor"
        spec, keyring = load_spec(self._directory), state.keyring()
        # After a restore, the members that we know of may all have been replaced.
        sure, members = state.cluster().standing == "current", state.decisions().ids
        places = sorted(
            (it for it in spec.replicas if it.id in members or not sure), key=attrgetter("id")
        )
        spec = replace(spec, replicas=tuple(places[-MAX_MEMBERS:]))
        if self._bundle_for != spec:
            write_control_bundle(bundle, spec, keyring)
            self._bundle_for = spec
        return Governance(bundle, MEMO_SECONDS)

    def _repeat(self, duty: Callable[[State], None], rest: Callable[[], None]) -> None:
        """Outlasts failures such as a full disk, and logs each only when it first appears."""
        last = None
        with State(self._directory) as state:
            while True:
                try:
                    duty(state)
                    last = None
                except (StampedeError, OSError) as error:
                    if str(error) != last:
                        log.error("%s", last := str(error))
                rest()
