"""Records what concurrent clients see while a test does harm, and has Porcupine judge it."""

import json
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

from stampede.programs import find_program

PROCESSES = 2
PATIENCE_SECONDS = 60


def check_history(*arguments):
    command = [find_program("check-history"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Histories:
    def __init__(self, cluster, paths):
        self._cluster = cluster
        self._paths = paths

    def expect(self, outcome="committed", writes=20):
        """Waits until every process has that many writes, all begun from now on, which ended so."""
        since_ns = time.monotonic_ns()
        deadline = time.monotonic() + PATIENCE_SECONDS
        for path, start in [(path, path.stat().st_size) for path in self._paths]:
            while outcomes(path, start, since_ns)[outcome] < writes:
                assert time.monotonic() < deadline, f"too few {outcome}: {self._cluster.status()}"
                time.sleep(0.05)


def outcomes(path, start, since_ns):
    with path.open("rb") as file:
        file.seek(start)
        whole_lines = file.read().split(b"\n")[1:-1]
    return Counter(
        operation["outcome"]
        for operation in map(json.loads, whole_lines)
        if operation["kind"] != "get" and operation["call_ns"] >= since_ns
    )


@contextmanager
def judged(cluster, directory):
    """Clients run throughout the block, and must be served before it and after it."""
    paths = [directory / f"history-{number}.jsonl" for number in range(PROCESSES)]
    histories = Histories(cluster, paths)
    with ExitStack() as stack:
        recorders = []
        for path in paths:
            path.touch()
            command = cluster.client_command(
                *("--timeout", "0.5", "history", "--out", str(path)),
                *("--clients", "4", "--keys", "6", "--rate", "600", "--seconds", "900"),
            )
            recorders.append(stack.enter_context(subprocess.Popen(command)))
            stack.callback(recorders[-1].kill)
        histories.expect()
        yield histories
        histories.expect()
        for recorder in recorders:
            recorder.terminate()
            assert recorder.wait(PATIENCE_SECONDS) == 0
    picture = directory / "history.html"
    verdict = check_history("-picture", picture, *paths)
    assert verdict.stdout == "linearizable\n", f"{verdict.stderr or picture}: {cluster.status()}"
