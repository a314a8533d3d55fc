"""Spaces out the starts of each replica, since every new incarnation costs a view change."""

import threading

FREE_STARTS = 4
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 3.0
FORGIVE_SECONDS = 2.0  # One start is forgotten for each such time that passes.
_MOST_STARTS = FREE_STARTS + 6  # Where the pause is the longest.


class Pacing:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: dict[int, tuple[float, float]] = {}  # Each one's last turn, and recent starts.

    def take_turn(self, replica: int, now: float) -> float:
        """How long this start must wait."""
        with self._lock:
            last, starts = self._last.get(replica, (now, 0))
            doubled = FIRST_PAUSE_SECONDS * 2 ** (starts - FREE_STARTS)
            turn = max(now, last + min(doubled, LONGEST_PAUSE_SECONDS) * (starts >= FREE_STARTS))
            remembered = max(0, starts - (turn - last) / FORGIVE_SECONDS)
            self._last[replica] = turn, min(remembered + 1, _MOST_STARTS)
            return turn - now
