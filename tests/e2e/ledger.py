"""Writes that each have a key of their own, so that the loss of any one of them shows."""

import itertools
import subprocess
import threading
from contextlib import contextmanager

from e2e.cluster import eventually

PREFIX = "ledger-key/"


class Ledger:
    def __init__(self, cluster):
        self.acknowledged = {}
        self._cluster = cluster
        self._numbers = itertools.count()

    def try_write(self, seconds):
        number = next(self._numbers)
        key, value = f"{PREFIX}{number}", f"ledger-value-{number}"
        command = self._cluster.argv("put", "--timeout", seconds, key, value)
        done = subprocess.run(command, capture_output=True, check=False).returncode == 0
        if done:
            self.acknowledged[key] = value
        return done

    def write(self, count=3):
        for _ in range(count):
            assert self.try_write(seconds=30)

    @contextmanager
    def writing(self):
        """Writes without a pause throughout the block."""
        stop = threading.Event()

        def run():
            while not stop.is_set():
                self.try_write(seconds=1)

        writers = [threading.Thread(target=run) for _ in range(2)]
        for writer in writers:
            writer.start()
        try:
            yield
        finally:
            stop.set()
            for writer in writers:
                writer.join()

    def expect_more(self, count=5):
        goal = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= goal)

    def read(self, cluster=None):
        cluster = cluster or self._cluster
        if cluster.spec()["protocol"] == "abd":  # It has no ranges.
            return {key: cluster.get(key).decode() for key in self.acknowledged}
        lines = cluster.run("get", "--timeout", 30, "--prefix", PREFIX).stdout.decode().splitlines()
        return dict(zip(lines[::2], lines[1::2], strict=True))

    def check(self):
        expected = dict(self.acknowledged)
        assert expected
        assert not expected.items() - self.read().items(), "acknowledged writes are lost"
