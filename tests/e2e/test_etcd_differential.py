"""The gateway and a real etcd get the same random requests, and must give the same answers."""

import queue
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

import grpc
import pytest
from e2e.etcd.client import PATIENCE_SECONDS, Etcd
from e2e.etcd.random_requests import RandomRequests
from e2e.etcd.servers import gateway_of, real_etcd

MAX_WATCHES = 12


def anonymous(response):
    """Clears what names the server."""
    for field in ("cluster_id", "member_id", "term"):
        response.header.ClearField(field)
    return response


def previous_value_may_differ(ours, compacted):
    """The two differences that the manual lists."""
    return hasattr(ours, "kv") and ours.kv.mod_revision in (compacted, ours.prev_kv.mod_revision)


class Side:
    """One of the two servers, with one watch stream, and all that has come on it."""

    def __init__(self, etcd):
        self.etcd = etcd
        self.stream = etcd.watch(timeout=None)
        self.heard = defaultdict(list)  # By watch. How events are grouped is a matter of timing.
        self.live = set()
        self._arrived = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with suppress(grpc.RpcError):
            for response in self.stream.responses:
                self._arrived.put(response)

    def answer(self, name, fields):
        try:
            return anonymous(self._call(name, fields))
        except grpc.RpcError as error:
            return error.code().name, error.details()

    def _call(self, name, fields):
        if name == "LeaseKeepAlive":
            return self.etcd.keep_alive(fields["id"])[0]
        response = getattr(self.etcd, name)(**fields)
        if name == "RangeStream":
            response, *rest = (each.range_response for each in response)
            for part in rest:
                response.MergeFrom(part)
        elif name == "LeaseTimeToLive":
            response.keys.sort()
            response.ttl = min(response.ttl, 1)
        elif name == "LeaseLeases":
            response.leases.sort(key=lambda lease: lease.id)
        return response

    def _take(self, seconds):
        response = anonymous(self._arrived.get(timeout=seconds))
        if response.events:
            self.heard[response.watch_id] += response.events
        elif response.created or response.canceled:
            self.heard[response.watch_id].append(response)
            if response.compact_revision:
                self.stream.send(cancel={"watch_id": response.watch_id})
            elif response.canceled:
                self.live.discard(response.watch_id)
            else:
                self.live.add(response.watch_id)
        return response

    def create(self, fields):
        self.stream.send(create=fields)
        while not self._take(PATIENCE_SECONDS).created:
            pass

    def cancel(self, id):
        self.stream.send(cancel={"watch_id": id})
        while id in self.live:
            self._take(PATIENCE_SECONDS)

    def settle(self, revision):
        """Until a progress notice says that every watch has had all up to `revision`."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.live:
            assert time.monotonic() < deadline, "no progress notice came"
            self.stream.send(progress={})
            with suppress(queue.Empty):
                while self.live:
                    response = self._take(0.03)
                    if response.watch_id == -1 and response.header.revision == revision:
                        return


class Comparison:
    def __init__(self, ours, theirs, seed):
        self.ours, self.theirs = self.sides = Side(ours), Side(theirs)
        self.requests = RandomRequests(seed)
        self.seen = Counter()

    def call(self, name, fields):
        if name == "Compact":
            self.compare_watches()  # etcd looks previous values up late, and might find them gone.
        ours, theirs = (side.answer(name, fields) for side in self.sides)
        assert ours == theirs, f"{name} {fields}"
        if isinstance(theirs, tuple):
            self.seen[theirs[1]] += 1
            return
        self.seen[name] += 1
        self.requests.revision = theirs.header.revision
        if name == "Compact":
            self.requests.compacted = fields["revision"]

    def change_watches(self):
        self.compare_watches()
        if len(self.theirs.live) >= MAX_WATCHES:
            id = self.requests.random.choice(sorted(self.theirs.live))
            for side in self.sides:
                side.cancel(id)
        fields = self.requests.watch()
        for side in self.sides:
            side.create(fields)
        # A watch that starts in the future holds progress notices back.
        while self.requests.revision < fields.get("start_revision", 0):
            self.call("Put", {"key": b"c"})
        self.compare_watches(fields)

    def compare_watches(self, latest=None):
        for side in self.sides:
            side.settle(self.requests.revision)
        for id in self.ours.heard.keys() | self.theirs.heard.keys():
            ours, heard = (side.heard.pop(id, []) for side in self.sides)
            for pair in zip(ours, heard, strict=False):
                if previous_value_may_differ(pair[0], self.requests.compacted):
                    for event in pair:
                        event.ClearField("prev_kv")
            assert ours == heard, f"watch {id}, after creating {latest}"
            self.seen["watched"] += len(heard)


def compare(new_cluster, tmp_path, seed, steps):
    with (
        real_etcd(tmp_path) as url,
        Etcd(url.removeprefix("http://")) as theirs,
        gateway_of(new_cluster()) as gateway,
    ):
        comparison = Comparison(gateway.etcd, theirs, seed)
        for _ in range(steps):
            if comparison.requests.chance(0.03):
                comparison.change_watches()
            comparison.call(*comparison.requests.call())
        comparison.compare_watches()
    print(comparison.seen)
    assert comparison.seen["watched"] > steps / 10
    assert comparison.seen["Txn"] > steps / 20
    assert sum(what.startswith("etcdserver:") for what in comparison.seen) >= 8


def test_answers_and_watch_streams_equal_etcds(new_cluster, tmp_path):
    compare(new_cluster, tmp_path, seed=0, steps=600)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 7))
def test_they_stay_equal_for_long(new_cluster, tmp_path, seed):
    compare(new_cluster, tmp_path, seed, steps=3000)
