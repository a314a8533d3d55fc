"""Keeps one caller from taking what the others need. Any thread may use these."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from stampede.link.channel import Channel

MAX_CALLERS = 4096


class Rate:
    """A token bucket for each caller. The one that called longest ago is forgotten first."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._per_second = per_second
        self._burst = burst
        self._buckets: dict[object, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def allows(self, caller: object) -> bool:
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.pop(caller, (self._burst, now))
            tokens = min(tokens + (now - then) * self._per_second, self._burst)
            allowed = tokens >= 1
            self._buckets[caller] = (tokens - allowed, now)
            if len(self._buckets) > MAX_CALLERS:
                del self._buckets[next(iter(self._buckets))]
            return allowed


class Lobby:
    """Connections that have yet to show a certificate.

    A full lobby never turns a newcomer away. It drops the oldest of the busiest source instead.
    """

    def __init__(self, per_source: int, total: int) -> None:
        self._per_source = per_source
        self._total = total
        self._sources: dict[Channel, object] = {}  # Oldest first.
        self._lock = threading.Lock()

    def enter(self, source: object, channel: Channel) -> None:
        with self._lock:
            self._sources[channel] = source
            [(busiest, count)] = Counter(self._sources.values()).most_common(1)
            if count > self._per_source or len(self._sources) > self._total:
                oldest = next(each for each, its in self._sources.items() if its == busiest)
                del self._sources[oldest]
                oldest.hang_up()

    def leave(self, channel: Channel) -> None:
        with self._lock:
            self._sources.pop(channel, None)


class Seats:
    """Counts the connections that each known caller has open."""

    def __init__(self) -> None:
        self._taken: Counter[object] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def take(self, caller: object, most: int) -> Iterator[None]:
        with self._lock:
            if self._taken[caller] >= most:
                raise ConnectionError(f"it has {most} connections open already")
            self._taken[caller] += 1
        try:
            yield
        finally:
            with self._lock:
                self._taken -= Counter([caller])
