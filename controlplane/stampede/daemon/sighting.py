"""What one round of asking the replicas has shown."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from stampede.replicas import Report
from stampede.witness import Testimony


@dataclass(frozen=True)
class Sighting:
    """`reports` may lie, so they decide only when to act. Safety rests on `proven` alone."""

    reports: Mapping[int, Report] = field(default_factory=dict)
    proven: Mapping[int, Testimony] = field(default_factory=dict)  # Of the newest incarnations.

    @cached_property
    def leader(self) -> int | None:
        """Of the view that most are in, so that no single host can name a false one."""
        views = Counter(report.view for report in self.reports.values())
        serving = {
            id: (views[report.view], report.view)
            for id, report in self.reports.items()
            if report.serving and id in self.proven
        }
        return max(serving, key=serving.__getitem__, default=None)

    @cached_property
    def healthy(self) -> set[int]:
        """Those that have installed the leader's view."""
        if self.leader is None:
            return set()
        view = self.reports[self.leader].view
        return {
            id
            for id, report in self.reports.items()
            if id in self.proven and report.view == view and report.role in ("leader", "follower")
        }
