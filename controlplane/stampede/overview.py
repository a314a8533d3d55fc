"""All that the owner can know of a cluster: the replicas' reports, and the control plane's side."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from stampede.decisions import Decisions
from stampede.directory import ClusterDirectory
from stampede.link.operator import ControlPlaneDown, call
from stampede.spec import Replication
from stampede.state import HINDRANCES, Cluster, State
from stampede.status import ClusterStatus, printable
from stampede.survey import ASK_SECONDS, Glimpse, survey

CONTROLPLANE = "controlplane"


@dataclass(frozen=True)
class Overview:
    status: ClusterStatus
    cluster: Cluster
    decisions: Decisions
    changes: Mapping[str, str] | None  # What each waits for. None if the control plane is silent.

    @property
    def replication(self) -> Replication:
        """With the bounds of today's voters."""
        roster = self.decisions.roster
        return replace(
            self.cluster.replication,
            max_crashed=roster.max_crashed,
            max_rolled_back=roster.max_rolled_back,
        )

    @property
    def sequencer(self) -> str | None:
        """Who was given the newest epoch."""
        return self.cluster.sequencer if self.status.spec.sequencers else None

    def spare_voters(self) -> int:
        """How many more may fail before too few are left to commit."""
        roster = self.decisions.roster
        return len(self.status.in_view().intersection(roster.ids)) - roster.quorum

    def membership(self, replica: int) -> str | None:
        """None for a voter that stays one."""
        decisions = self.decisions
        aim = decisions.wanted or (decisions.roster, *decisions.targets)[-1]
        if replica not in aim.ids:
            return "leaving"
        return None if replica in decisions.roster.ids else "joining"

    def waiting_for(self) -> list[str]:
        return [*self.status.waiting_for(), *self._control_plane_waits()]

    def _control_plane_waits(self) -> list[str]:
        if self.cluster.standing != "current":
            return [HINDRANCES[self.cluster.standing]]
        if self.changes is not None:
            return [
                f"{topic}: {printable(awaited) or 'a change is under way'}"
                for topic, awaited in self.changes.items()
                if topic not in ("cluster", "control plane")  # Both are told in other words.
            ]
        keys = self.decisions.keys
        unfinished = {
            "keys": keys.next or keys.previous or keys.owed,
            "members": self.decisions.changing_members,
            "upgrade": self.decisions.upgrade,
        }
        waits = [f"{topic}: the control plane, to go on" for topic, it in unfinished.items() if it]
        silent = self.status.parts[CONTROLPLANE] == "running"
        return [f"{CONTROLPLANE}: no answer"] * silent + waits

    def as_json(self) -> dict[str, Any]:
        return self.status.as_json() | {
            "waiting_for": self.waiting_for(),
            "replication": msgspec.to_builtins(self.replication),
            "voters": list(self.decisions.roster.ids),
            "key_generation": self.decisions.keys.current.number,
            "cluster_id": self.cluster.id.hex(),
            "generation": self.cluster.generation,
            "witnessed_slot": self.cluster.witness.slot,
            "sequencer": self.sequencer,
        }


def look_over(directory: ClusterDirectory) -> Overview | Glimpse:
    status = survey(directory)
    if isinstance(status, Glimpse):
        return status
    changes = None
    if status.parts[CONTROLPLANE] == "running":
        with suppress(ControlPlaneDown):
            progress = call(directory, "progress", seconds=ASK_SECONDS)
            changes = {topic: progress["waiting"].get(topic, "") for topic in progress["busy"]}
    with State(directory) as state:
        return Overview(status, state.cluster(), state.decisions(), changes)
