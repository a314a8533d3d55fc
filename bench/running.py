"""What every measurement needs: a directory on a real disk, and programs that print JSON."""

import json
import math
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from stampede.errors import StampedeError

ROOT = Path(__file__).parents[1]

Figures = dict[str, Any]
Command = Sequence[object]


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def python_module(module: str) -> Command:
    """The command for one of our modules, from any working directory."""
    return ["env", f"PYTHONPATH={ROOT}", sys.executable, "-P", "-m", module]


def percentiles(latencies_s: Iterable[float]) -> Figures:
    ordered = sorted(latencies_s)
    if not ordered:
        raise StampedeError("no operation succeeded")
    return {
        name: round(1e6 * ordered[math.ceil(share * len(ordered)) - 1])
        for name, share in (("p50_us", 0.5), ("p99_us", 0.99))
    }


def program_name(words: Sequence[str]) -> str:
    """For messages: what runs inside `nsenter` or python_module()."""
    if words[0] == "nsenter":
        return program_name(words[words.index("--") + 1 :])
    return words[words.index("-m") + 1] if words[0] == "env" else Path(words[0]).name


class Job:
    """A program that runs beside us, for as long as the `with` block and `seconds` at most."""

    def __init__(
        self, command: Command, cwd: Path | None = None, seconds: float | None = None
    ) -> None:
        words = list(map(str, command))
        self._name = program_name(words)
        self._output = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            words, cwd=cwd, stdout=self._output, stderr=subprocess.PIPE, errors="replace"
        )
        self.pid = self._process.pid
        self.said: list[str] = []  # The lines of its standard error, as far as they are read.
        self._overdue = False
        self._watchdog = threading.Timer(seconds or 0, self._give_up)
        if seconds:
            self._watchdog.start()

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.cancel()
        with self._output, self._process:
            self._process.kill()

    def _give_up(self) -> None:
        self._overdue = True
        self._process.kill()

    def running(self) -> bool:
        return self._process.poll() is None

    def wait_for(self, words: str) -> None:
        """Until they appear on its standard error."""
        for line in self._process.stderr or ():
            self.said.append(line.rstrip())
            if words in line:
                return
        self.output()
        raise StampedeError(f"{self._name} ended too early")

    def output(self) -> str:
        self.said += (line.rstrip() for line in self._process.stderr or ())
        if (code := self._process.wait()) == 0:
            self._output.seek(0)
            return self._output.read()
        if self._overdue:
            raise StampedeError(f"{self._name} took over {self._watchdog.interval:.0f} s")
        cause = next(filter(None, reversed(self.said)), f"exit status {code}")
        raise StampedeError(f"{self._name} failed: {cause.removeprefix('stampede: ')}")

    def figures(self) -> Figures:
        return dict(json.loads(self.output()))

    def stop(self) -> None:
        self._process.terminate()


def run(*command: object, cwd: Path | None = None, seconds: float | None = None) -> str:
    with Job(command, cwd, seconds) as job:
        return job.output()


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


@contextmanager
def scratch_directory(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    if run("stat", "--file-system", "--format=%T", "--", parent).strip() in ("tmpfs", "ramfs"):
        raise StampedeError(f"{parent} is in memory, where a sync is free: choose another --disk")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as directory:
        yield Path(directory).absolute()
