"""A dev cluster as it stands: its parts' states, and what stops, starts and pauses them."""

import fcntl
import os
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from stampede import replicas
from stampede.dev.layout import MANAGEMENT_SOCKET
from stampede.dev.namespaces import enter, inhabitants, load_network
from stampede.dev.options import DevOptions
from stampede.dev.parts import CONTROLPLANE, Part, make_parts, part_names
from stampede.dev.processes import Process, ProcessTable, kill_all
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import read_json
from stampede.link.operator import ControlPlaneDown, call
from stampede.spec import ClusterSpec, load_spec
from stampede.state import State
from stampede.status import ClusterStatus
from stampede.survey import members_spec
from stampede.unix_socket import is_listening
from stampede.witness import record_witness, testimonies
from stampede_topologies.plan import WIRE

POLL_SECONDS = 0.02
START_SECONDS = 60
SETTLE_POLLS = 25


class DevCluster:
    def __init__(self, directory: ClusterDirectory) -> None:
        self.directory = directory
        self.processes = ProcessTable(directory)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for any other command that is starting or stopping this cluster's parts."""
        lock = os.open(self.directory.path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)

    def options(self) -> DevOptions:
        return read_json(self.directory.dev_options, DevOptions)

    def spec(self) -> ClusterSpec:
        return members_spec(self.directory)

    def status(self) -> ClusterStatus:
        spec = self.spec()
        parts = {name: self.processes.state(name) for name in part_names(spec, self.options())}
        awake = [replica.id for replica in spec.replicas if parts[replica.name] == "running"]
        return ClusterStatus(spec, replicas.poll(self.directory, awake), parts)

    def parts(self) -> dict[str, Part]:
        plan = load_network(self.directory).plan
        return make_parts(self.directory, self.options(), load_spec(self.directory), plan)

    def launch(self, name: str, part: Part) -> None:
        if self.processes.find(name) is None:
            if part.home:
                part.home.mkdir(mode=0o700, exist_ok=True)
            if self.directory.bundle(name).is_dir():
                self.connect_to_controlplane(name)
            prefix = enter(self.directory, part.node) if part.node else []
            self.processes.spawn(name, [*prefix, *part.command])

    def connect_to_controlplane(self, host: str) -> None:
        socket = Path("../..") / self.directory.link_socket.relative_to(self.directory.path)
        with suppress(FileExistsError):
            (self.directory.bundle(host) / MANAGEMENT_SOCKET).symlink_to(socket)

    def cut_from_controlplane(self, host: str) -> None:
        (self.directory.bundle(host) / MANAGEMENT_SOCKET).unlink(missing_ok=True)
        with suppress(ControlPlaneDown):
            call(self.directory, "hosts.hang_up", {"name": host}, seconds=START_SECONDS)

    def start(self, names: Sequence[str]) -> None:
        """Returns once each answers. A replica may still have to attest and catch up."""
        self._check_names(names)
        parts = self.parts()
        for name in names:
            self.launch(name, parts[name])
        spec = load_spec(self.directory)
        for name in names:
            if self.processes.state(name) == "paused":
                raise StampedeError(f"{name} is paused, not down: `dev resume {name}` wakes it")
            self.wait_for(name, partial(self._answers, spec, name))

    def kill(self, names: Sequence[str]) -> None:
        self._check_names(names)
        kill_all(process for name in names if (process := self.processes.find(name)))

    def pause(self, names: Sequence[str]) -> None:
        for sequencer in load_spec(self.directory).sequencers:
            if sequencer.name in names and sequencer.kind == "xdp":
                raise StampedeError(
                    f"an XDP program runs in the kernel and cannot be paused: "
                    f"`dev kill {sequencer.name}` detaches it"
                )
        self._signal(names, signal.SIGSTOP, "paused")

    def resume(self, names: Sequence[str]) -> None:
        self._signal(names, signal.SIGCONT, "running")

    def down(self) -> None:
        """Works from whatever a crash has left. No failure on the way keeps a part alive."""
        try:
            self._record_last_commit()
        finally:
            self._stop_everything()

    def wait_for(self, name: str, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            self.require_alive(name)
            if time.monotonic() > deadline:
                log = self.directory.log(name)
                raise StampedeError(f"{name} is not ready after {START_SECONDS} s: see {log}")
            time.sleep(POLL_SECONDS)

    def require_alive(self, name: str) -> None:
        if self.processes.find(name) is None:
            raise StampedeError(f"{name} exited: {self.processes.last_words(name)}")

    def _answers(self, spec: ClusterSpec, name: str) -> bool:
        for replica in spec.replicas:
            if replica.name == name:
                report = replicas.poll(self.directory, [replica.id]).get(replica.id)
                can_attest = self.processes.state(CONTROLPLANE) == "running"
                return report is not None and (report.incarnation > 0 or not can_attest)
        return name == WIRE or is_listening(self.directory.socket(name))

    def _signal(self, names: Sequence[str], number: int, outcome: str) -> None:
        self._check_names(names)
        processes = {name: self.processes.find(name) for name in names}
        for name, process in processes.items():
            if process is None:
                raise StampedeError(f"{name} is down: `dev start {name}` starts it")
        for process in filter(None, processes.values()):
            process.signal(number)
        for name in names:
            self.wait_for(name, partial(self._is_in_state, name, outcome))

    def _is_in_state(self, name: str, state: str) -> bool:
        return self.processes.state(name) == state

    def _check_names(self, names: Sequence[str]) -> None:
        known = part_names(load_spec(self.directory), self.options())
        for name in names:
            if name not in known:
                raise StampedeError(f"no part is named {name!r}: there are {', '.join(known)}")

    def _record_last_commit(self) -> None:
        """Replicas learn of a fast commit a moment after its client does, so allow them that."""
        if not self.processes.living():
            return
        status = self.status()
        for _ in range(SETTLE_POLLS):
            leader = None if status.leader is None else status.reports[status.leader]
            if leader is None or leader.committed.slot >= leader.log_end:
                break
            time.sleep(POLL_SECONDS)
            status = self.status()
        if status.reports:
            with State(self.directory) as state:
                record_witness(state, testimonies(state, status.reports))

    def _stop_everything(self) -> None:
        living = self.processes.living()
        strays: list[Process] = []
        with suppress(StampedeError):
            strays = inhabitants(load_network(self.directory), living.values())
        kill_all({*living.values(), *strays})
        for link in self.directory.hosts.glob(f"*/{MANAGEMENT_SOCKET}"):
            link.unlink()
        if self.directory.run.exists():
            shutil.rmtree(self.directory.run)
