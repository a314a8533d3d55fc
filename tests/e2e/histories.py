"""Records what concurrent clients see while a test does harm, and has Porcupine judge it."""

import json
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

from e2e.cluster import eventually

from stampede.programs import find_program

PROCESSES = 2


def check_history(*arguments):
    command = [find_program("check-history"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Histories:
    def __init__(self, paths):
        self._paths = paths

    def expect(self, writes=20):
        """Waits until every process has committed that many writes, all begun from now on."""
        self._wait(lambda counts: counts["committed"] >= writes)

    def expect_outage(self):
        """Waits until every process has ended some writes begun from now on. None may commit."""
        for counts in self._wait(lambda counts: counts.total() >= 2):
            assert counts["committed"] == 0

    def any_undecided(self):
        return any(outcomes(path, 0, 0)["undecided"] for path in self._paths)

    def failures(self):
        """The operations of any kind that have not committed. For when the clients have ended."""
        lines = (line for path in self._paths for line in path.read_bytes().splitlines())
        return [each for each in map(json.loads, lines) if each["outcome"] != "committed"]

    def _wait(self, enough):
        starts = {path: path.stat().st_size for path in self._paths}
        since_ns = time.monotonic_ns()
        return eventually(
            lambda: [outcomes(path, start, since_ns) for path, start in starts.items()],
            lambda counts: all(map(enough, counts)),
        )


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
def judged(cluster, directory, timeout=0.5):
    """Clients run throughout the block, and must be served before it and after it."""
    paths = [directory / f"history-{number}.jsonl" for number in range(PROCESSES)]
    histories = Histories(paths)
    with ExitStack() as stack:
        stack.callback(lambda: print(cluster.status()))  # Shown if the test fails.
        recorders = []
        for path in paths:
            path.touch()
            command = cluster.client_command(
                *("--timeout", timeout, "history", "--out", str(path)),
                *("--clients", "4", "--keys", "6", "--rate", "600", "--seconds", "900"),
                *["--blind"] * (cluster.spec()["protocol"] == "abd"),
            )
            recorders.append(stack.enter_context(subprocess.Popen(command)))
            stack.callback(recorders[-1].kill)
        histories.expect()
        yield histories
        histories.expect()
        for recorder in recorders:
            recorder.terminate()
            assert recorder.wait() == 0
    picture = directory / "history.html"
    verdict = check_history("-picture", picture, *paths)
    assert verdict.stdout == "linearizable\n", verdict.stderr or picture
