"""Tells when every replica keeps up with the leader.

One that has just installed a view may still be far behind. If another restarts then, each commit
waits for it.
"""

from stampede.daemon.sighting import Sighting
from stampede.replicas import View

LAP_SECONDS = 0.1
LAPS = 3
PATIENCE_SECONDS = 30.0  # One that is always slower sets the pace once it is needed.


class KeepingUp:
    """In a lap, each must commit all that any had committed when the lap began."""

    def __init__(self) -> None:
        self._view: View | None = None
        self._view_since = self._lap_since = 0.0
        self._goal = self._good_laps = 0

    def holds(self, sighting: Sighting, now: float) -> bool:
        slots = [sighting.reports[id].committed.slot for id in sighting.healthy]
        if sighting.view != self._view:
            self._view, self._view_since, self._good_laps = sighting.view, now, 0
            self._lap_since, self._goal = now, max(slots)
        elif now - self._lap_since >= LAP_SECONDS:
            self._good_laps = self._good_laps + 1 if min(slots) >= self._goal else 0
            self._lap_since, self._goal = now, max(slots)
        return self._good_laps >= LAPS or now - self._view_since >= PATIENCE_SECONDS
