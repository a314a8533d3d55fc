"""The steering loop: asks the replicas, records what they prove, decides, and directs them."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from stampede.changes import names
from stampede.daemon.lineup import ChainKeeper
from stampede.daemon.memo import MemoKeeper, stand_down
from stampede.daemon.provisioning import policy_for
from stampede.daemon.sighting import Sighting
from stampede.daemon.steering import Facts, Steering
from stampede.decisions import Start
from stampede.directives import directive_for
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.replicas import Report, View, read_reports
from stampede.spec import ClusterSpec, load_spec
from stampede.state import ERA_SHIFT, HINDRANCES, State
from stampede.witness import record_witness, testimonies

IDLE_SECONDS = 0.25
BUSY_SECONDS = 0.02
HURRY_SECONDS = 10.0  # How long after a decision the rounds come quickly.
ANSWER_SECONDS = 0.25
RETRY_SECONDS = 1.0
INQUIRY_SECONDS = 3.0  # How long a control plane that has just started waits for silent replicas.
COPIED = (
    "the cluster to show that the control plane's directory, which has been copied, is the newest; "
    "if the cluster is down, see `controlplane restore --help`"
)

Ask = Callable[[Iterable[int], str, float], Mapping[int, bytes]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    serial: int = 0  # Of the decisions that the rest is about.
    waiting: Mapping[str, str] = field(default_factory=dict)  # By topic. Empty text if just moving.
    sighting: Sighting = field(default_factory=Sighting)


class Pilot:
    def __init__(self, directory: ClusterDirectory, ask: Ask, memo: MemoKeeper) -> None:
        self.progress = Progress()
        # Set once the cluster has had its chance to show that our state is an old copy.
        self.has_inquired = threading.Event()
        self._inquiry_ends = time.monotonic() + INQUIRY_SECONDS
        self._directory = directory
        self._ask = ask
        self._memo = memo
        self._steering = Steering()
        self._chain = ChainKeeper()
        self._wake = threading.Event()
        self._hurry_until = self._inquiry_ends
        self._retry_at = 0.0
        self._memo_problem = ""
        self._logged_view: View | None = None

    def await_inquiry(self) -> None:
        while not self.has_inquired.wait(IDLE_SECONDS):
            if self.progress.waiting.get("control plane") == COPIED:
                raise StampedeError(f"it waits for {COPIED}")

    def hurry(self) -> None:
        self._hurry_until = time.monotonic() + HURRY_SECONDS
        self._wake.set()

    def rest(self) -> None:
        busy = self.progress.waiting and time.monotonic() < self._hurry_until
        self._wake.wait(BUSY_SECONDS if busy else IDLE_SECONDS)
        self._wake.clear()

    def look(self, state: State, seconds: float = ANSWER_SECONDS) -> Sighting:
        decisions = state.decisions()
        ids = [member.id for member in (*decisions.members, *decisions.leaving)]
        reports = self._poll(ids, seconds)
        heard, starts, cluster = testimonies(state, reports), state.starts(), state.cluster()
        last_serial = max(cluster.offered, state.decisions().serial)
        unknown = {
            id: it.start
            for id, it in heard.items()
            if id not in starts or it.start.incarnation > starts[id].incarnation
        }
        if cluster.standing == "current":
            if any(it.directive > last_serial for it in heard.values()) or any(
                start.incarnation >> ERA_SHIFT >= cluster.era for start in unknown.values()
            ):
                stand_down(state)
            elif unknown:  # Our predecessor's, and out of reach when we took over.
                state.record_starts(unknown)
        newest = {id: it for id, it in heard.items() if it.start == starts.get(id)}
        return Sighting(reports, newest, decisions.roster.quorum, heard)

    def round(self, state: State) -> None:
        sighting = self.look(state)
        if not self.has_inquired.is_set():
            self._inquire(state, sighting)
        if self.has_inquired.is_set():
            state.settle_here()
        record_witness(state, sighting.heard)
        self._log_view(state, sighting)
        restart = None
        with self._memo.lock:
            spec = load_spec(self._directory)
            serial, standing = state.decisions().serial, state.cluster().standing
            if standing != "current":
                waiting = {"control plane": HINDRANCES[standing]}
                if standing != "outdated":
                    self._try_memo(lambda: self._take_over(spec, state))
            else:
                waiting, restart = self._steer(spec, state, sighting)
                if sighting.leader is None:
                    waiting = {"cluster": "the cluster to serve"}
                if not self.has_inquired.is_set() and state.is_copy():
                    waiting["control plane"] = COPIED
                # The memo needs only a cluster that serves, whatever its hosts say of that.
                if state.proposal() and sighting.proven and self.has_inquired.is_set():
                    self._try_memo(lambda: self._memo.write(state))
                    waiting["memo"] = self._memo_problem
        started = {id for id, report in sighting.reports.items() if report.incarnation}
        if standing == "current" and (unproven := started - set(sighting.proven)):
            waiting["enclaves"] = f"a restart of {names(unproven)}: its enclave is not on record"
        self.progress = Progress(serial, waiting, sighting)
        if state.cluster().issues:
            spec = load_spec(self._directory)  # The memo may have had a newer one.
            self._direct(spec, state, sighting)
        if restart is not None:
            self._ask([restart], "restart", ANSWER_SECONDS)

    def _inquire(self, state: State, sighting: Sighting) -> None:
        running = [id for id, report in sighting.reports.items() if report.incarnation]
        silent = set(state.decisions().ids) - set(sighting.reports)
        may_go_unasked = not state.is_copy()
        if state.cluster().standing != "current" or not state.starts():
            self.has_inquired.set()
        elif sighting.leader is not None or any(it.serving for it in sighting.reports.values()):
            with suppress(StampedeError):
                self._memo.check(state)
                self.has_inquired.set()
        elif may_go_unasked and not running and not silent:
            self.has_inquired.set()
        if may_go_unasked and time.monotonic() > self._inquiry_ends:
            self.has_inquired.set()

    def _steer(
        self, spec: ClusterSpec, state: State, sighting: Sighting
    ) -> tuple[dict[str, str], int | None]:
        with state.transaction():  # So that no epoch is issued meanwhile.
            decisions, starts = state.decisions(), state.starts()
            if state.intentions() != decisions:
                return {"memo": ""}, None
            # An enclave may have been superseded since it was asked.
            proven = {id: it for id, it in sighting.proven.items() if it.start == starts[id]}
            course = self._steering.steer(
                Facts(
                    decisions=decisions,
                    starts=starts,
                    sighting=replace(sighting, proven=proven),
                    epoch=state.cluster().epoch,
                    rotate_seconds=spec.rotate_seconds,
                    date=time.time(),
                    now=time.monotonic(),
                    can_move_leader=spec.can_move_leader,
                )
            )
            if decided := course.decisions:
                state.propose(lambda _: decided)
        return course.waiting, course.restart

    def _try_memo(self, action: Callable[[], None]) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            action()
        except StampedeError as error:
            problem = f"the cluster to record the newest decisions: {error}"
            if problem != self._memo_problem:
                log.warning("waiting for %s", problem)
            self._memo_problem, self._retry_at = problem, time.monotonic() + RETRY_SECONDS
        else:
            self._memo_problem = ""
            self.hurry()

    def _take_over(self, spec: ClusterSpec, state: State) -> None:
        def find_starts(members: Iterable[int]) -> dict[int, Start]:
            """The last starts may have been too late for the memo."""
            reports = self._poll(members, RETRY_SECONDS)
            heard = testimonies(state, reports, policy_for(spec, state).measurements)
            return {id: testimony.start for id, testimony in heard.items()}

        self._memo.take_over(state, find_starts)
        log.info("took over in era %d", state.cluster().era)

    def _direct(self, spec: ClusterSpec, state: State, sighting: Sighting) -> None:
        """Only the newest incarnation of each can open its directive."""
        with state.transaction():
            orders, starts, keyring = state.orders(), state.starts(), state.keyring()
        chained = spec.protocol == "chain"
        if chained and self._chain.revise(orders.roster, sighting, time.monotonic()):
            log.info("the chain is to be %s", " -> ".join(map(str, self._chain.lineup)))
        for replica, testimony in sighting.proven.items():
            start = starts[replica]
            relined = chained and self._chain.should_tell(replica, start, sighting)
            due = relined or testimony.directive < orders.serial
            if due and start.measurement not in orders.retired:
                directive = directive_for(replica, orders, starts, spec, keyring)
                directive = replace(directive, lineup=self._chain.lineup)
                control = keyring.control_key(replica, start.incarnation, start.measurement)
                self._ask([replica], f"direct {directive.seal(control).hex()}", ANSWER_SECONDS)

    def _poll(self, replicas: Iterable[int], seconds: float) -> dict[int, Report]:
        return read_reports(self._ask(replicas, "status", seconds))

    def _log_view(self, state: State, sighting: Sighting) -> None:
        if (view := sighting.view) and view != self._logged_view:
            self._logged_view = view
            path = f"in epoch {sighting.epoch}" if sighting.epoch else "host-only"
            leader = replica_name(view.leader)
            state.log("views", f"the hosts say that {leader} leads view {view.round}, {path}")
