"""The Python client, blocking and asyncio, and the example in its manual."""

import asyncio
import itertools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import pytest
from e2e.cluster import BACKENDS, Cluster

from stampede.client import (
    AsyncClient,
    Client,
    ClientError,
    CompactedError,
    Compare,
    Delete,
    Put,
    Range,
    Txn,
    UndecidedError,
)
from stampede.errors import StampedeError

PATIENCE = 60


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """On loopback, where this process can reach it."""
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.up(*BACKENDS["software"])
        yield cluster
    finally:
        cluster.down()


@pytest.fixture
def client(cluster):
    with Client(cluster.dir, timeout=PATIENCE) as client:
        yield client


def take(watch, count):
    return [watch.next(PATIENCE) for _ in range(count)]


def test_the_manuals_examples_run(cluster):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    printed = [
        subprocess.check_output([sys.executable, "-c", example, cluster.dir])
        for example in examples
    ]
    assert printed == [b"b'golden'\nb'workers/1' True\n", b"1000\n"]


def test_reads_writes_and_transactions(client):
    first = client.put(b"t/\xff\0", "caf\u00e9").revision
    assert client.get(b"t/\xff\0").value == "caf\u00e9".encode()
    assert client.get("t/none").value is None
    swap = client.txn(
        [Compare(b"t/\xff\0", "mod", "==", first)],
        [Put("t/a", "1"), Txn([Compare("t/b", "version", ">", 0)], failure=[Put("t/b", "2")])],
    )
    assert (swap.succeeded, swap.replies[1].succeeded) == (True, False)
    last = client.execute(Range("t/", prefix=True, limit=2, descending=True))
    assert ([entry.key for entry in last.entries], last.count) == ([b"t/\xff\0", b"t/b"], 3)
    assert client.execute(Delete("t/a", "t/c", previous=True)).value == b"1"
    assert [entry.value for entry in client.list("t/", keys_only=True).entries] == [b""]


def test_bad_input_is_refused(client, tmp_path):
    with pytest.raises(StampedeError, match="no cluster"):
        Client(tmp_path)
    with pytest.raises(TypeError, match="not int"):
        client.put("k", 1)
    with pytest.raises(ValueError, match="unknown choice"):
        client.txn([Compare("k", "value", "=", "v")])
    endless = []
    endless.append(Txn(success=endless))
    with pytest.raises(ValueError, match="nested"):
        client.execute(endless[0])
    with pytest.raises(ClientError, match="too large") as refusal:
        client.put("k", bytes(2 << 20))
    assert (refusal.value.cause, refusal.value.effect) == ("too-large", "none")
    client.close()
    with pytest.raises(ClientError, match="closed"):
        client.get("k")


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(8) as pool:
        revisions = set(pool.map(lambda _: client.put("threads", "x").revision, range(200)))
    assert len(revisions) == client.get("threads").entries[0].version == 200


def test_a_forked_child_cannot_use_its_parents_client(client):
    child = os.fork()
    if child == 0:
        try:
            client.put("fork", "child")
        except ClientError as error:
            os._exit(error.cause != "closed")
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert client.get("fork").value is None


def test_a_watch_that_is_not_read_loses_nothing_and_holds_up_no_other(client):
    with client.watch("w/", prefix=True) as slow, client.watch("w/key", previous=True) as quick:
        revisions = []
        for number in range(40):
            revisions.append(client.put("w/key", bytes([number]) * 100_000).revision)
            (event,) = take(quick, 1)
            assert event.entry.mod_revision == revisions[-1]
            assert number == 0 or event.previous.value[0] == number - 1
        assert slow._queue.qsize() < 20
        assert [event.entry.mod_revision for event in take(slow, 40)] == revisions
        with pytest.raises(TimeoutError):
            slow.next(0.01)


def test_a_watch_gets_the_delete_at_a_compaction_and_nothing_before(client):
    put = client.put("compacted", "x").revision
    deleted = client.delete("compacted").revision
    client.compact(deleted)
    with client.watch("compacted", start=deleted) as watch:
        assert take(watch, 1)[0].deleted
    with client.watch("compacted", start=put) as watch, pytest.raises(CompactedError):
        take(watch, 1)


def test_a_lease_lives_while_it_is_kept_alive(client):
    ends = SimpleQueue()
    kept = client.grant(5).lease
    client.keep_alive(kept, ends.put)
    dropped = client.grant(5).lease
    client.put("lease/kept", "x", lease=kept)
    client.put("lease/dropped", "x", lease=dropped)
    with client.watch("lease/", prefix=True) as watch:
        assert take(watch, 1)[0].entry.key == b"lease/dropped"
        assert client.get("lease/kept").entries[0].lease == kept
        assert ends.empty()
        client.revoke(kept)
        assert take(watch, 1)[0].entry.key == b"lease/kept"
    assert ends.get(timeout=PATIENCE).cause == "refused"


def test_asyncio_watches_follow_a_new_leader(cluster):
    async def run():
        async with (
            AsyncClient(cluster.dir, timeout=PATIENCE) as client,
            client.watch("async") as watch,
        ):
            client.get("cancelled").cancel()
            replies = await asyncio.gather(*(client.put("async", "x") for _ in range(500)))
            leader = cluster.leader()
            cluster.kill(leader)
            replies += await asyncio.gather(*(client.put("async", "y") for _ in range(500)))
            cluster.start(leader)
            events = [await anext(watch) for _ in replies]
            assert [e.entry.mod_revision for e in events] == sorted(r.revision for r in replies)
            assert all(
                a.entry.version + 1 == b.entry.version for a, b in itertools.pairwise(events)
            )

            open_write = client.put("async", "z")
            client._poll()
            client.close()
            with pytest.raises(UndecidedError):
                await open_write
            with pytest.raises(ClientError, match="closed"):
                await anext(watch)

    asyncio.run(run())
