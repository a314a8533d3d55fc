"""What every measurement needs: a directory on a real disk, and programs that print JSON."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stampede.errors import StampedeError

Figures = dict[str, Any]
Command = Sequence[object]


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Job:
    """A program that runs beside us, for as long as the `with` block at most."""

    def __init__(self, command: Command, cwd: Path | None = None) -> None:
        self._name = Path(str(command[0])).name
        self._process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def output(self) -> str:
        output, errors = self._process.communicate()
        if self._process.returncode != 0:
            cause = errors.strip().rpartition("\n")[2].removeprefix("stampede: ")
            raise StampedeError(f"{self._name} failed: {cause}")
        return output

    def figures(self) -> Figures:
        return dict(json.loads(self.output()))

    def stop(self) -> None:
        self._process.terminate()


def run(*command: object, cwd: Path | None = None) -> str:
    with Job(command, cwd) as job:
        return job.output()


@contextmanager
def scratch_directory(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    if run("stat", "--file-system", "--format=%T", "--", parent).strip() in ("tmpfs", "ramfs"):
        raise StampedeError(f"{parent} is in memory, where a sync is free: choose another --disk")
    with tempfile.TemporaryDirectory(prefix="bench-", dir=parent) as directory:
        yield Path(directory).absolute()
