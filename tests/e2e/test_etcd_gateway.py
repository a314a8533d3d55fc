"""The gateway as etcdctl and gRPC's own client see it, and at its limits."""

import json
import socket
import time

import pytest
from e2e.cluster import eventually
from e2e.etcd.client import EVERYTHING, prefix, refusal
from e2e.etcd.servers import Etcdctl, gateway_of

pytestmark = pytest.mark.backends("software")
MIB = 1 << 20
LARGEST_VALUE = bytes(range(256)) * (3 * MIB // 512)


@pytest.fixture
def gateway(shared):
    with gateway_of(shared, "--progress-seconds", 1, "--buffer-mib", 64) as started:
        yield started


@pytest.fixture
def etcdctl(gateway):
    return Etcdctl(gateway.url)


def test_etcdctl_reads_and_writes(shared, etcdctl):
    assert etcdctl("put", "ctl/a", "1") == "OK\n"
    assert shared.get("ctl/a") == b"1"
    script = 'value("ctl/a") = "1"\n\nput ctl/b 2\n\nget ctl/a\n\n'
    assert etcdctl("txn", stdin=script).split() == ["SUCCESS", "OK"]
    assert etcdctl("get", "--prefix", "ctl/").split() == ["ctl/a", "1", "ctl/b", "2"]
    revision = json.loads(etcdctl("get", "ctl/a", "-wjson"))["header"]["revision"]
    assert etcdctl("del", "--prefix", "ctl/") == "2\n"
    assert etcdctl("get", "ctl/b", f"--rev={revision}").split() == ["ctl/b", "2"]
    with etcdctl.start("watch", "ctl/b", f"--rev={revision}") as watch:
        lines = [watch.stdout.readline().strip() for _ in range(5)]
    assert lines == ["PUT", "ctl/b", "2", "DELETE", "ctl/b"]
    assert etcdctl("compaction", str(revision + 1)) == f"compacted revision {revision + 1}\n"
    with etcdctl.start("get", "ctl/b", f"--rev={revision}") as get:
        assert "required revision has been compacted" in get.stdout.read()


def test_etcdctl_leases(etcdctl):
    lease = etcdctl("lease", "grant", "600").split()[1]
    etcdctl("put", "leased", "1", f"--lease={lease}")
    assert "keepalived with TTL(600)" in etcdctl("lease", "keep-alive", "--once", lease)
    assert "attached keys([leased])" in etcdctl("lease", "timetolive", "--keys", lease)
    assert lease in etcdctl("lease", "list")
    etcdctl("lease", "revoke", lease)
    assert etcdctl("get", "leased") == ""
    assert "already expired" in etcdctl("lease", "timetolive", lease)


@pytest.mark.parametrize("command", [("lock", "mutex"), ("elect", "office", "candidate")])
def test_etcdctl_locks_and_elections_take_turns(gateway, etcdctl, command):
    def contenders():
        return gateway.etcd.Range(**prefix(command[1].encode()), sort_target=2).kvs

    with etcdctl.start(*command) as first:
        held = first.stdout.readline().strip().encode()
        with etcdctl.start(*command) as second:
            assert eventually(contenders, lambda found: len(found) == 2)[0].key == held
            first.terminate()
            next_held = second.stdout.readline().strip().encode()
            assert [each.key for each in contenders()] == [next_held] != [held]


def test_etcdctl_asks_about_the_cluster(gateway, etcdctl):
    revision = gateway.etcd.Put(key=b"status", value=b"1").header.revision
    status = json.loads(etcdctl("endpoint", "status", "-wjson"))[0]["Status"]
    assert status["header"]["revision"] == revision
    assert status["leader"] == status["header"]["member_id"]
    assert status["dbSize"] > 0
    assert gateway.url in etcdctl("member", "list")
    assert etcdctl("alarm", "list") == ""
    assert json.loads(etcdctl("endpoint", "health", "-wjson"))[0]["health"]
    check = gateway.etcd.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"") == b"\x08\x01"  # SERVING.


def test_a_hash_is_that_of_one_revision(gateway):
    etcd = gateway.etcd
    revision = etcd.Put(key=b"hashed", value=b"1").header.revision
    before = etcd.HashKV()
    etcd.Put(key=b"hashed", value=b"2")
    assert before.hash_revision == revision
    assert etcd.HashKV(revision=revision).hash == before.hash != etcd.HashKV().hash
    assert refusal(etcd.HashKV, revision=revision + 99)[0] == "OUT_OF_RANGE"


def test_gateways_share_everything_and_lose_nothing_at_a_restart(shared, gateway):
    with gateway_of(shared) as other:
        lease = other.etcd.LeaseGrant(ttl=600).id
        watch = gateway.etcd.watch().create(key=b"both")
        revision = other.etcd.Put(key=b"both", value=b"1", lease=lease).header.revision
    assert watch.events(1)[0].kv.lease == lease
    assert gateway.etcd.keep_alive(lease)[0].ttl == 600
    gateway.etcd.LeaseRevoke(id=lease)
    with gateway_of(shared) as restarted:
        resumed = restarted.etcd.watch().create(key=b"both", start_revision=revision + 1)
        assert resumed.events(1)[0].deleted


def test_an_idle_watch_gets_progress_notices(gateway):
    watch = gateway.etcd.watch().create(key=b"idle", progress_notify=True)
    revision = gateway.etcd.Put(key=b"elsewhere").header.revision
    assert not eventually(watch.next, lambda notice: notice.header.revision == revision).events


def test_a_large_revision_comes_whole_unless_fragments_are_asked_for(gateway):
    etcd = gateway.etcd
    for i in range(6):
        etcd.Put(key=b"whole/%d" % i, value=LARGEST_VALUE[:MIB])
    whole = etcd.watch().create(**prefix(b"whole/"), prev_kv=True)
    cut = etcd.watch().create(**prefix(b"whole/"), prev_kv=True, fragment=True)
    assert len(etcd.DeleteRange(**prefix(b"whole/"), prev_kv=True).prev_kvs) == 6
    events = whole.next().events
    assert [len(event.prev_kv.value) for event in events] == [MIB] * 6
    fragments = [cut.next() for _ in events]
    assert [each.fragment for each in fragments] == [True] * 5 + [False]
    assert [event for each in fragments for event in each.events] == list(events)


def test_many_watchers_of_one_large_revision_take_turns(gateway):
    etcd = gateway.etcd
    etcd.put_all([b"turns/%05d" % i for i in range(2000)], bytes(10_000))
    stream = etcd.watch()
    for _ in range(12):
        stream.create(**prefix(b"turns/"), prev_kv=True)
    etcd.DeleteRange(**prefix(b"turns/"))  # 20 MB for each of them.
    received = [(each.watch_id, len(each.events)) for each in (stream.next() for _ in range(12))]
    assert sorted(received) == [(id, 2000) for id in range(12)]
    assert gateway.peak_mib() < 160


def test_watchers_take_turns_on_a_page_that_starts_with_a_small_revision(gateway):
    etcd = gateway.etcd
    etcd.put_all([b"late/%05d" % i for i in range(200)], bytes(10_000))
    start = etcd.Put(key=b"late/small").header.revision
    etcd.DeleteRange(**prefix(b"late/"))
    stream = etcd.watch()
    for _ in range(200):
        stream.send(create={**prefix(b"late/"), "prev_kv": True, "start_revision": start})
    counts = {id: [] for id in range(200)}
    while sum(map(sum, counts.values())) < 200 * 202:
        response = stream.next()
        counts[response.watch_id] += [len(response.events)] * (not response.created)
    assert all(each == [1, 201] for each in counts.values())
    assert gateway.peak_mib() < 96


def test_a_watcher_far_behind_gets_whole_revisions_as_it_reads(gateway):
    etcd = gateway.etcd
    start = etcd.Put(key=b"behind").header.revision
    etcd.put_all([b"behind/%05d" % i for i in range(3000)], bytes(7001))
    watch = etcd.watch().create(**prefix(b"behind/"), start_revision=start)
    counts = []
    while sum(counts) < 3000:
        counts.append(len(watch.next().events))
    assert set(counts) <= {100, 200}
    etcd.DeleteRange(**prefix(b"behind/"))


def test_ten_thousand_watchers(gateway):
    streams = [gateway.etcd.watch() for _ in range(20)]
    for stream in streams:
        for _ in range(500):
            stream.send(create=prefix(b"crowd/"))
    for stream in streams:
        assert [stream.next().watch_id for _ in range(500)] == list(range(500))
    gateway.etcd.Put(key=b"crowd/1", value=b"v" * 10_000)  # 100 MB for all of them.
    for stream in streams:
        responses = [stream.next() for _ in range(500)]
        assert {each.watch_id for each in responses if each.events} == set(range(500))
    assert gateway.peak_mib() < 64


def test_the_largest_value_and_those_past_it(gateway):
    etcd = gateway.etcd
    watch = etcd.watch().create(key=b"large")
    etcd.Put(key=b"large", value=LARGEST_VALUE)
    assert etcd.Range(key=b"large").kvs[0].value == watch.events(1)[0].kv.value == LARGEST_VALUE
    too_large = ("INVALID_ARGUMENT", "etcdserver: request is too large")
    assert refusal(etcd.Put, key=b"large", value=LARGEST_VALUE + bytes(10_000)) == too_large
    assert refusal(etcd.Put, key=bytes(70_000)) == too_large
    assert refusal(etcd.Put, key=b"k", value=bytes(3 * MIB)) == (
        "RESOURCE_EXHAUSTED",
        "grpc: received message larger than max (3145736 vs. 2097152)",
    )
    assert gateway.peak_mib() < 64


def test_a_range_of_100_000_keys(shared, gateway):
    keys = [b"many/%06d" % i for i in range(100_000)]
    gateway.etcd.put_all(keys, b"v" * 100)
    assert [item.key for item in gateway.etcd.Range(**prefix(b"many/")).kvs] == keys
    assert gateway.peak_mib() < 96
    with gateway_of(shared, "--buffer-mib", 16) as small:
        code, text = refusal(small.etcd.Range, **prefix(b"many/"))
        assert code == "RESOURCE_EXHAUSTED"
        assert text.startswith("grpc: trying to send message larger than max")
        parts = [
            each.range_response for each in small.etcd.RangeStream(**prefix(b"many/"), limit=99_999)
        ]
        assert [item.key for part in parts for item in part.kvs] == keys[:-1]
        assert (parts[-1].more, parts[-1].count) == (True, len(keys))
        assert small.peak_mib() < 48
    assert gateway.etcd.DeleteRange(**prefix(b"many/")).deleted == len(keys)


def test_bad_requests_are_refused_and_harm_nothing(gateway):
    etcd = gateway.etcd
    assert refusal(etcd.Defragment)[0] == refusal(etcd.Alarm, action=1)[0] == "UNIMPLEMENTED"
    txn = etcd.channel.unary_unary("/etcdserverpb.KV/Txn")
    assert refusal(txn, b"\x12\x7fshort")[0] == "INTERNAL"

    def field(tag, body):
        size = len(body)
        return bytes([tag, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + body

    nested = b""
    for _ in range(5000):
        nested = field(0x12, field(0x22, nested))
    assert refusal(txn, nested)[1] == "etcdserver: too many operations in txn request"
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.connect(gateway.url.removeprefix("unix://"))
        stranger.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        while stranger.recv(1000):
            pass
    assert etcd.Range(**EVERYTHING, count_only=True).header.revision > 0


def test_a_stream_cannot_change_its_method(gateway):
    data, headers, settings, end_stream, end_headers = 0, 1, 4, 1, 4

    def frame(kind, flags, body, stream=1):
        return len(body).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + body

    def path(text):
        return frame(headers, end_headers, bytes([4, len(text)]) + text)  # HPACK's index of :path.

    put = b"\x0a\x07trailed"
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(gateway.url.removeprefix("unix://"))
        client.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + frame(settings, 0, b"", stream=0)
            + path(b"/etcdserverpb.KV/Put")
            + path(b"/etcdserverpb.Watch/Watch")
            + frame(data, end_stream, len(put).to_bytes(5) + put)
        )
        eventually(lambda: gateway.etcd.Range(key=b"trailed").kvs)


@pytest.mark.soak
def test_watchers_that_never_read_are_cut_off_once_they_crowd_the_others(shared):
    with gateway_of(shared, "--buffer-mib", 16) as gateway:
        stuck = [gateway.etcd.watch().create(**prefix(b"stuck/")) for _ in range(10)]
        lively = gateway.etcd.watch().create(key=b"lively")
        for i in range(12):
            gateway.etcd.Put(key=b"stuck/%d" % i, value=bytes(MIB))
        time.sleep(1)
        gateway.etcd.Put(key=b"lively")
        assert lively.events(1)
        assert gateway.peak_mib() < 64
        assert any(refusal(watch.events, 13)[0] == "INTERNAL" for watch in stuck)
