"""What one round of asking the replicas has shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from stampede.replicas import Report, View
from stampede.witness import Testimony


@dataclass(frozen=True)
class Sighting:
    """`reports` may lie, so they decide only when to act. Safety rests on testimony alone."""

    reports: Mapping[int, Report] = field(default_factory=dict)
    proven: Mapping[int, Testimony] = field(default_factory=dict)  # Of the newest incarnations.
    quorum: int = 1
    heard: Mapping[int, Testimony] = field(default_factory=dict)  # Of any incarnation.

    @cached_property
    def healthy(self) -> set[int]:
        """Those in the view that serves. No single host can name a false one, or hide the true."""
        views: dict[View, set[int]] = {}
        for id, report in self.reports.items():
            if id in self.proven and report.role in ("leader", "follower"):
                views.setdefault(report.view, set()).add(id)
        serving = [
            view
            for view, ids in views.items()
            if len(ids) >= self.quorum or any(self.reports[id].serving for id in ids)
        ]
        best = max(serving, key=lambda view: (len(views[view]), view), default=None)
        return set() if best is None else views[best]

    @property
    def view(self) -> View | None:
        return self.reports[min(self.healthy)].view if self.healthy else None

    @property
    def leader(self) -> int | None:
        return None if self.view is None else self.view.leader

    @property
    def epoch(self) -> int:
        """Of the view. 0 if it is host-only, or there is none."""
        epochs = sorted(self.reports[id].epoch for id in self.healthy)
        return epochs[len(epochs) // 2] if epochs else 0
