"""Keeps a chain made of replicas that work.

It hears only what hosts say, and safety does not rest on it. Nor can it wait for the memo, which a
broken chain cannot write: a lineup goes out under the directive's present serial.
"""

import math

from stampede.daemon.sighting import Sighting
from stampede.decisions import Roster, Start
from stampede.replicas import Report

GRACE_SECONDS = 0.2  # Each new term shows its members as electing for a moment.
TRIAL_SECONDS = 2.5  # For a chain without a suspect to show whether it stalls too.
BENCH_SECONDS = 5.0  # How long a suspect stays out at first,
MAX_BENCH_SECONDS = 300.0  # and at most.
MAX_LAG_SLOTS = 4096
STALLED = "a member of the chain does not pass writes on"  # As in enclave/protocols/chain/chain.cc.


class Bench:
    """All may answer us, and still not reach each other. While that lasts they sit out in turn."""

    def __init__(self) -> None:
        self._turn = 0
        self._since = -TRIAL_SECONDS
        self._seconds = 0.0

    def suspects(self, roster: Roster, stalled: bool, now: float) -> set[int]:
        out = now - self._since
        if stalled and out >= TRIAL_SECONDS:
            if 0 < self._seconds <= out:  # It ran without that one, and stalls with it.
                self._seconds = min(2 * self._seconds, MAX_BENCH_SECONDS)
            else:
                self._turn, self._seconds = self._turn + 1, BENCH_SECONDS
            self._since, out = now, 0
        return {roster.ids[-self._turn % len(roster.ids)]} if out < self._seconds else set()


class ChainKeeper:
    def __init__(self) -> None:
        self.lineup: tuple[int, ...] = ()
        self._bench = Bench()
        self._unheeded_since = math.inf
        self._unfit_since: dict[int, float] = {}
        self._told: dict[int, tuple[Start, tuple[int, ...]]] = {}

    def revise(self, roster: Roster, sighting: Sighting, now: float) -> bool:
        """True if the lineup has changed. Survivors keep their order, and others join the tail."""
        head, reports = _head(sighting), sighting.reports
        chain = self.lineup or tuple(head.fast_set if head else ())
        order = tuple(dict.fromkeys(id for id in (*chain, *roster.ids) if id in roster.ids))
        benched = self._bench.suspects(roster, self._is_stalled(roster, sighting, now), now)

        fit = _fit(sighting, head, chain)
        self._unfit_since = {id: self._unfit_since.get(id, now) for id in order if id not in fit}
        spared = {id for id, since in self._unfit_since.items() if now < since + GRACE_SECONDS}
        kept = fit | (spared & set(chain or order))
        for wanted in (kept - benched, kept, set(reports) - benched, set(reports), set(order)):
            ids = tuple(id for id in order if id in wanted)
            if len(ids) >= roster.quorum:
                break
        if ids == self.lineup:
            return False
        self.lineup, self._unheeded_since = ids, now
        return True

    def _is_stalled(self, roster: Roster, sighting: Sighting, now: float) -> bool:
        """A member says so, or the head that we have named starts no term although it could."""
        reports = sighting.reports
        heeding = [id for id in sighting.healthy if tuple(reports[id].fast_set) == self.lineup]
        ready = [it for it in reports.values() if it.role not in ("recovering", "catching-up")]
        # Counted by quorums, since the head's own host may be the one that lies.
        if len(heeding) >= roster.quorum or len(ready) < roster.quorum:
            self._unheeded_since = now
        members = sighting.healthy & set(self.lineup or roster.ids)
        said = any(STALLED in reports[id].problem for id in members)
        return said or now >= self._unheeded_since + TRIAL_SECONDS

    def should_tell(self, replica: int, start: Start, sighting: Sighting) -> bool:
        """Once for each lineup and each start, and again for as long as the chain is another."""
        news = self._told.get(replica) != (start, self.lineup)
        self._told[replica] = (start, self.lineup)
        head = _head(sighting)
        return news or head is None or tuple(head.fast_set) != self.lineup


def _head(sighting: Sighting) -> Report | None:
    leader = sighting.leader
    return sighting.reports[leader] if leader is not None and leader in sighting.healthy else None


def _fit(sighting: Sighting, head: Report | None, chain: tuple[int, ...]) -> set[int]:
    def fits(id: int, report: Report) -> bool:
        lag = 0 if id in chain or head is None else head.committed.slot - report.log_end
        return "disk" not in report.problem and lag <= MAX_LAG_SLOTS

    return {id for id in sighting.healthy if fits(id, sighting.reports[id])}
