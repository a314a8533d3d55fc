"""Puts the replicas' own reports together: who leads, and what the cluster is waiting for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stampede.directory import replica_name
from stampede.errors import CLUSTER_DOWN
from stampede.replicas import Report
from stampede.spec import ClusterSpec

LEADERLESS = ("abd", "allconcur")
SETTLED_ROLES = ("leader", "follower")
MAX_PROBLEM_CHARACTERS = 300
NOT_PROTECTED = "no hardware protects the enclaves"


@dataclass(frozen=True)
class ClusterStatus:
    spec: ClusterSpec
    reports: Mapping[int, Report]  # Of the replicas that answered.
    parts: Mapping[str, str] = field(default_factory=dict)  # "running", or what else it is.

    @property
    def leader(self) -> int | None:
        """A deposed leader may not know it yet, so the newest view wins."""
        serving = [id for id, report in self.reports.items() if report.serving]
        return max(serving, key=lambda id: self.reports[id].view, default=None)

    @property
    def path(self) -> str | None:
        if self.leader is None:
            return None
        return "sequenced" if self.reports[self.leader].epoch else "host-only"

    @property
    def down(self) -> bool:
        return set(self.parts.values()) == {"down"}

    @property
    def rolled_back(self) -> bool:
        return self.leader is None and any(each.rolled_back for each in self.reports.values())

    @property
    def tee(self) -> str:
        """The kinds of evidence that the replicas say they present."""
        kinds = {printable(report.tee) for report in self.reports.values()}
        return ", ".join(sorted(kinds)) or self.spec.tee

    @property
    def settled(self) -> bool:
        """Every replica is in the leader's view, and that view uses the sequencer if it can."""
        everyone = len(self.in_view()) == len(self.spec.replicas)
        return everyone and (self.path == "sequenced") == self.spec.orders_by_sequencer

    def in_view(self) -> set[int]:
        """The replicas that lead or follow in the view that serves."""
        view = None if self.leader is None else self.reports[self.leader].view
        return {
            id
            for id, each in self.reports.items()
            if each.view == view and each.role in SETTLED_ROLES and not each.suspicious
        }

    def in_fast_set(self, replica: int) -> bool:
        if self.leader is None or self.path != "sequenced":
            return False
        fast_set = self.reports[self.leader].whole.get("fast_set")
        return isinstance(fast_set, list) and replica in fast_set

    def headline(self, sequencer: str | None = None) -> str:
        """`sequencer` has the newest epoch. Unless told, that is the first."""
        tee = self.tee if self.tee == "sgx" else f"{self.tee} ({NOT_PROTECTED})"
        place = "on disk" if self.spec.replication.durability == "disk" else "in memory only"
        tail = f"data {place}, tee {tee}."
        if self.leader is None:
            return f"Not serving{': rollback detected' * self.rolled_back}; {tail}"
        report = self.reports[self.leader]
        if (protocol := self.spec.protocol) != "ordered":
            leads = f", {replica_name(self.leader)} leads" * (protocol not in LEADERLESS)
            return f"Serving: {protocol} in term {report.view.round}{leads}; {tail}"
        kinds = [each.kind for each in self.spec.sequencers if sequencer in (None, each.name)]
        path = "host-only"
        if report.epoch:
            path = f"sequenced{f' by {kinds[0]}' if kinds else ''} in epoch {report.epoch}"
        return (
            f"Serving: {replica_name(self.leader)} leads view {report.view.round}, {path}; {tail}"
        )

    def outage(self) -> str | None:
        """Why the cluster does not serve, in one line. None if it does."""
        if self.leader is not None:
            return None
        if self.rolled_back:
            return (
                "rollback detected: the replicas' disks lack a write that was committed, so the "
                "cluster refuses to serve; put the newest disks back, or `restore` a backup"
            )
        if self.down:
            return CLUSTER_DOWN
        return "the cluster is not serving: " + "; ".join(self.waiting_for())

    def waiting_for(self) -> list[str]:
        """All that stands between the cluster and full health."""
        names: dict[str, list[str]] = {}  # Replicas often say the same, so group them by it.
        for replica in self.spec.replicas:
            if trouble := self._trouble(replica.id):
                names.setdefault(trouble, []).append(replica.name)
        waits = [f"{', '.join(who)}: {trouble}" for trouble, who in names.items()]
        replicas = {replica.name for replica in self.spec.replicas}
        waits += [
            f"{name}: {state}"
            for name, state in self.parts.items()
            if name not in replicas and state != "running"
        ]
        if not waits and self.leader is None:
            return ["the replicas are electing a leader"]
        if not waits and self.spec.orders_by_sequencer and self.path != "sequenced":
            return ["the group is host-only until its packets come back stamped"]
        return waits

    def _trouble(self, replica: int) -> str | None:
        report = self.reports.get(replica)
        if report is None:
            state = self.parts.get(replica_name(replica), "running")
            return "no answer" if state == "running" else state
        if report.problem:
            return printable(report.problem)
        if report.role not in SETTLED_ROLES:
            return printable(report.role)
        left_out = self.leader is not None and report.view != self.reports[self.leader].view
        return "not in the leader's view" if left_out else None

    def as_json(self) -> dict[str, Any]:
        leader = None if self.leader is None else self.reports[self.leader]
        return {
            "serving": leader is not None,
            "leader": None if self.leader is None else replica_name(self.leader),
            "view": leader and leader.view.round,
            "epoch": leader and leader.epoch,
            "path": self.path,
            "protocol": self.spec.protocol,
            "tee": self.tee,
            "dev": self.spec.dev,
            "rolled_back": self.rolled_back,
            "waiting_for": self.waiting_for(),
            "parts": dict(self.parts),
            "replicas": {
                replica.name: self.reports[replica.id].whole if replica.id in self.reports else None
                for replica in self.spec.replicas
            },
        }


def printable(text: str) -> str:
    """A host's words, safe to show on one line of a terminal."""
    return "".join(c if c.isprintable() else " " for c in text[:MAX_PROBLEM_CHARACTERS])
