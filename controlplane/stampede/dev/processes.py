"""The processes of a dev cluster. Nothing supervises them, so no crash can lose track of one.

Each writes its own record before it runs its program. A record holds the boot and the start time
besides the pid, and signals go through a pidfd that was checked against them, so a recycled pid is
never signalled.
"""

import os
import select
import signal
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import read_json, write_json
from stampede.logs import message_of

EXIT_SECONDS = 30
MAX_LOG_BYTES = 1 << 20


@dataclass(frozen=True)
class Process:
    pid: int
    started: int  # In clock ticks since `boot`.
    boot: str

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid, int(_stat(pid)[19]), _boot())

    def state(self) -> str:
        """One of "running", "paused" and "down"."""
        try:
            stat = _stat(self.pid)
        except (FileNotFoundError, ProcessLookupError):
            return "down"
        if (int(stat[19]), _boot()) != (self.started, self.boot) or stat[0] in "ZX":
            return "down"
        return "paused" if stat[0] == "T" else "running"

    def children(self) -> list["Process"]:
        """Such as a sequencer's agent, which would follow by itself a moment later."""
        pids = []
        with suppress(OSError):
            for thread in Path(f"/proc/{self.pid}/task").iterdir():
                with suppress(OSError):
                    pids += (thread / "children").read_text().split()
        found = []
        for pid in map(int, pids):
            with suppress(OSError):
                child = Process.of(pid)
                if int(_stat(pid)[1]) == self.pid and self.state() != "down":
                    found.append(child)
        return found

    @contextmanager
    def _handle(self) -> Iterator[int | None]:
        try:
            pidfd = os.pidfd_open(self.pid)
        except OSError:
            if self.state() != "down":
                raise
            yield None
            return
        try:
            # Checked after the open: the pidfd stays with whichever process it first named.
            yield pidfd if self.state() != "down" else None
        finally:
            os.close(pidfd)

    def signal(self, number: int) -> None:
        with self._handle() as pidfd, suppress(ProcessLookupError):
            if pidfd is not None:
                signal.pidfd_send_signal(pidfd, number)


def kill_all(processes: Iterable[Process]) -> None:
    """Kills them and their children, and returns once they have let go of all that they held."""
    processes = [*processes]
    processes += [child for process in processes for child in process.children()]
    with ExitStack() as stack:
        handles = {process: stack.enter_context(process._handle()) for process in processes}
        living = {process: pidfd for process, pidfd in handles.items() if pidfd is not None}
        for pidfd in living.values():
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
        for process, pidfd in living.items():
            exited = select.poll()
            exited.register(pidfd)
            if not exited.poll(EXIT_SECONDS * 1000):
                raise StampedeError(f"process {process.pid} outlived SIGKILL by {EXIT_SECONDS} s")


class ProcessTable:
    def __init__(self, directory: ClusterDirectory) -> None:
        self._directory = directory

    def find(self, name: str) -> Process | None:
        """The process of that name, unless it is down."""
        try:
            process = read_json(self._record(name), Process)
        except (FileNotFoundError, StampedeError):  # A power loss may leave a record empty.
            return None
        return process if process.state() != "down" else None

    def state(self, name: str) -> str:
        process = self.find(name)
        return process.state() if process else "down"

    def living(self) -> dict[str, Process]:
        names = [record.stem for record in self._directory.run.glob("*.pid")]
        return {name: process for name in names if (process := self.find(name))}

    def record(self, name: str, pid: int) -> None:
        write_json(self._record(name), Process.of(pid), durable=False)

    def spawn(self, name: str, command: Sequence[str]) -> None:
        """Starts a process that outlives us, in the cluster's directory, writing to its log."""
        log = self._directory.log(name)
        if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old"))
        with log.open("ab") as output:
            child = subprocess.Popen(
                command,
                cwd=self._directory.path,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                umask=0o077,
                preexec_fn=lambda: self.record(name, os.getpid()),  # noqa: PLW1509 (no threads)
            )
        child.returncode = 0  # Not ours to wait for.

    def last_words(self, name: str) -> str:
        lines = self._directory.log(name).read_text(errors="replace").strip().splitlines()
        return message_of(lines[-1]) if lines else "it wrote nothing"

    def _record(self, name: str) -> Path:
        return self._directory.run / f"{name}.pid"


def _stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on. The name before them may hold anything."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
