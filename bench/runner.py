"""Runs the cases round after round, the contenders in turn, with only one of them up at a time."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from bench.cases import DEPLOYED, ECHO, ETCD, NOPAXOS, Case
from bench.contender import Contender, NotInstalled, Timing, measure
from bench.echo import start_echo
from bench.etcd import start_etcd
from bench.nopaxos import start_nopaxos
from bench.ours import Deployed, start_stampede
from bench.results import Outcome, Results
from bench.running import say
from stampede.errors import StampedeError


def closed_loop(case: Case) -> Case:
    return Case(case.setup, replace(case.load, share=None))


def with_prerequisites(cases: Iterable[Case]) -> list[Case]:
    """Each once. An open loop comes after the closed one that sets its rate."""
    return list(dict.fromkeys(each for case in cases for each in (closed_loop(case), case)))


def sharing_a_cluster(cases: Iterable[Case]) -> Iterable[list[Case]]:
    groups: dict[object, list[Case]] = {}
    for case in cases:
        load = case.load
        alone = load.leaves_traces or case.setup in (ETCD, NOPAXOS)
        kind = (case.setup, load.keys, load.value_size, load.interface == "etcd")
        groups.setdefault(case if alone else kind, []).append(case)
    return groups.values()


@dataclass(frozen=True)
class Runner:
    results: Results
    save: Callable[[], None]
    disk: Path
    timing: Timing
    deadline: float  # On the monotonic clock.
    cluster: Path | None

    def run(self, cases: Iterable[Case], rounds: int) -> None:
        """Runs that the results hold already count. What failed or was skipped is tried anew."""
        cases = with_prerequisites(cases)
        for case in cases:
            self.results.cases[case.name] = Outcome(self.results.of(case).runs)
        for number in range(1, rounds + 1):
            due = [case for case in cases if self._is_due(case, number)]
            say(f"round {number} of {rounds}: {len(due)} cases")
            for group in sharing_a_cluster(due):
                waiting = self._until_the_deadline(group)
                while first := next(waiting, None):
                    self._on_one_cluster(first, waiting)

    def _is_due(self, case: Case, number: int) -> bool:
        outcome = self.results.of(case)
        return not outcome.skipped and len(outcome.runs) + len(outcome.failures) < number

    def _until_the_deadline(self, cases: Iterable[Case]) -> Iterator[Case]:
        return (case for case in cases if time.monotonic() < self.deadline)

    def _on_one_cluster(self, case: Case, others: Iterator[Case]) -> None:
        """Stops at the first failure, which may have left the cluster in any state."""
        try:
            with self._start(case) as contender:
                self._measure(contender, case)
                for case in others:  # The handlers below report on this `case`.
                    self._measure(contender, case)
        except NotInstalled as reason:
            self.results.of(case).skipped = str(reason)
            say(f"  {case.name}: skipped: {reason}")
        except Exception as error:  # One contender's trouble must not cost the others' figures.
            cause = str(error) if isinstance(error, StampedeError) else repr(error)
            self.results.of(case).failures.append(cause)
            say(f"  {case.name}: FAILED: {cause}")
        self.save()

    def _start(self, case: Case) -> AbstractContextManager[Contender]:
        if case.setup == DEPLOYED:
            assert self.cluster
            return nullcontext(Deployed(self.cluster))
        if case.setup == ETCD:
            return start_etcd(self.disk, case.load, self.results.etcd_searches)
        if case.setup == NOPAXOS:
            return start_nopaxos(self.disk)
        if case.setup == ECHO:
            return start_echo(self.disk)
        return start_stampede(self.disk, case.setup, case.load)

    def _measure(self, contender: Contender, case: Case) -> None:
        timing = self.timing
        if case.load.share:
            peak = self.results.of(closed_loop(case)).median("ops_per_s")
            if not peak:
                raise StampedeError("the closed loop, which sets its rate, has no figure")
            timing = replace(timing, rate=max(1, round(case.load.share * peak)))
        figures = measure(contender, case.load, timing)
        self.results.of(case).runs.append(figures)
        errors = f", {figures['errors']:,} ERRORS" if figures["errors"] else ""
        say(f"  {case.name}: {figures['ops_per_s']:,.0f} ops/s, {figures['p50_us']:,} us{errors}")
