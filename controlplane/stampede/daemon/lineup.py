"""Keeps a chain made of replicas that work.

It hears only what hosts say, and safety does not rest on it. Nor can it wait for the memo, which a
broken chain cannot write: a lineup has a number of its own, beside the directive's serial.
"""

from stampede.daemon.sighting import Sighting
from stampede.decisions import Roster, Start
from stampede.directives import Lineup
from stampede.replicas import Report

GRACE_SECONDS = 0.2  # Each new term shows its members as electing for a moment.
BENCH_SECONDS = 5.0  # How long one that is suspected of holding up the chain stays out.
MAX_LAG_SLOTS = 4096


class ChainKeeper:
    def __init__(self) -> None:
        self.lineup = Lineup()
        self._unfit_since: dict[int, float] = {}
        self._benched_until: dict[int, float] = {}
        self._suspects = 0
        self._next_suspect_at = 0.0
        self._told: dict[int, tuple[Start, int]] = {}

    def revise(self, roster: Roster, sighting: Sighting, now: float, date_ns: int) -> bool:
        """True if the lineup has changed. Survivors keep their order, and others join the tail."""
        head = _head(sighting)
        chain = self.lineup.ids or tuple(head.fast_set if head else ())
        order = tuple(dict.fromkeys(id for id in (*chain, *roster.ids) if id in roster.ids))
        if head and head.problem and now >= self._next_suspect_at:
            # All may answer us, and still not reach each other. They sit out in turn.
            self._suspects += 1
            self._benched_until = {roster.ids[-self._suspects % len(order)]: now + BENCH_SECONDS}
            self._next_suspect_at = now + BENCH_SECONDS / 2

        fit = _fit(sighting, head, chain)
        self._unfit_since = {id: self._unfit_since.get(id, now) for id in order if id not in fit}
        spared = {id for id, since in self._unfit_since.items() if now < since + GRACE_SECONDS}
        kept = fit | (spared & set(chain or order))
        benched = {id for id, until in self._benched_until.items() if now < until}
        for wanted in (kept - benched, kept, set(sighting.reports), set(order)):
            ids = tuple(id for id in order if id in wanted)
            if len(ids) >= roster.quorum:
                break
        if ids == self.lineup.ids:
            return False
        self.lineup = Lineup(max(date_ns, self.lineup.number + 1), ids)
        return True

    def should_tell(self, replica: int, start: Start, sighting: Sighting) -> bool:
        """Once for each lineup and each start, and again for as long as the chain is another."""
        news = self._told.get(replica) != (start, self.lineup.number)
        self._told[replica] = (start, self.lineup.number)
        head = _head(sighting)
        return news or head is None or tuple(head.fast_set) != self.lineup.ids


def _head(sighting: Sighting) -> Report | None:
    leader = sighting.leader
    return sighting.reports[leader] if leader is not None and leader in sighting.healthy else None


def _fit(sighting: Sighting, head: Report | None, chain: tuple[int, ...]) -> set[int]:
    def fits(id: int, report: Report) -> bool:
        lag = 0 if id in chain or head is None else head.committed.slot - report.log_end
        return "disk" not in report.problem and lag <= MAX_LAG_SLOTS

    return {id for id in sighting.healthy if fits(id, sighting.reports[id])}
