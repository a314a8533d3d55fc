"""Faults that etcd itself has had, and the gateway must not."""

import time

import pytest
from e2e.cluster import eventually
from e2e.etcd.client import prefix, refusal
from e2e.etcd.servers import gateway_of

pytestmark = pytest.mark.backends("software")
MIB = 1 << 20


@pytest.fixture
def etcd(shared):
    with gateway_of(shared) as gateway:
        yield gateway.etcd


def test_a_watch_sees_a_delete_at_the_compaction_revision(etcd):
    etcd.Put(key=b"doomed")
    deleted_at = etcd.DeleteRange(key=b"doomed").header.revision
    etcd.Put(key=b"later")
    etcd.Compact(revision=deleted_at)
    (event,) = etcd.watch().create(key=b"doomed", start_revision=deleted_at).events(1)
    assert (event.deleted, event.kv.mod_revision) == (True, deleted_at)
    late = etcd.watch().create(key=b"doomed", start_revision=deleted_at - 1).next()
    assert (late.canceled, late.compact_revision) == (True, deleted_at)


def test_a_slow_watcher_loses_nothing_and_holds_nobody_up(etcd):
    slow, quick = (etcd.watch().create(**prefix(b"feed/")) for _ in range(2))
    revisions = []
    for i in range(150):  # Far more than gRPC and the gateway will buffer for one stream.
        revisions.append(etcd.Put(key=b"feed/%d" % (i % 7), value=bytes(100_000)).header.revision)
        assert [event.kv.mod_revision for event in quick.events(1)] == revisions[-1:]
    slow.send(progress={})
    heard = []
    while len(heard) < len(revisions):
        response = slow.next()
        assert response.events, "a progress notice has overtaken events"
        heard += (event.kv.mod_revision for event in response.events)
    assert heard == revisions


def test_a_lock_is_not_granted_to_a_waiter_whose_lease_expired(etcd):
    """The steps are those of the lock in etcd's Go client."""

    def queue_up(name, lease):
        return etcd.Put(key=b"lock/" + name, lease=lease).header.revision

    def owns(name, since):
        first = {"range": {**prefix(b"lock/"), "sort_target": 2, "sort_order": 1, "limit": 1}}
        still_queued = {"key": b"lock/" + name, "target": 1, "create_revision": since}
        txn = etcd.Txn(compare=[still_queued], success=[first])
        return txn.succeeded and txn.responses[0].range.kvs[0].key == b"lock/" + name

    holder, waiter, third = (etcd.LeaseGrant(ttl=ttl).id for ttl in (600, 3, 600))
    queue_up(b"holder", holder)
    waiter_since = queue_up(b"waiter", waiter)
    third_since = queue_up(b"third", third)
    watch = etcd.watch().create(**prefix(b"lock/"), start_revision=third_since + 1)
    assert watch.events(1)[0].kv.key == b"lock/waiter"
    assert not owns(b"third", third_since)
    etcd.LeaseRevoke(id=holder)
    assert watch.events(1)[0].kv.key == b"lock/holder"  # What the waiter was waiting for.
    assert etcd.keep_alive(waiter)[0].ttl == 0
    assert not owns(b"waiter", waiter_since)
    assert refusal(queue_up, b"waiter", waiter)[0] == "NOT_FOUND"
    assert owns(b"third", third_since)


def test_a_lease_expires_neither_early_nor_never_while_leaders_change(shared, etcd):
    ttl = 4
    lasting = etcd.LeaseGrant(ttl=600).id
    etcd.Put(key=b"ttl/long", lease=lasting)
    watch = etcd.watch().create(**prefix(b"ttl/"), filters=[0])
    asked_at = time.monotonic()
    etcd.Put(key=b"ttl/short", lease=etcd.LeaseGrant(ttl=ttl).id)
    deposed = 0
    while etcd.Range(key=b"ttl/short").count:  # Each new leader could start the count again.
        assert time.monotonic() < asked_at + 60, "the lease never expires"
        leader = shared.leader()
        shared.pause(leader)
        shared.wait_for(lambda status, old=leader: status["leader"] not in (None, old))
        shared.resume(leader)
        deposed += 1
    assert time.monotonic() >= asked_at + ttl
    assert deposed > 0
    assert [event.kv.key for event in watch.events(1)] == [b"ttl/short"]
    assert etcd.LeaseTimeToLive(id=lasting, keys=True).keys == [b"ttl/long"]


@pytest.mark.parametrize("mib", [90, pytest.param(2500, marks=pytest.mark.soak)])
def test_history_makes_way_without_anyone_compacting(etcd, mib):
    """The soak run writes more than the whole quota."""
    first = etcd.Put(key=b"hot").header.revision
    for _ in range(mib):
        last = etcd.Put(key=b"hot", value=bytes(MIB)).header.revision
    assert etcd.Status().db_size < 80 * MIB
    assert "has been compacted" in refusal(etcd.Range, key=b"hot", revision=first)[1]
    assert etcd.Range(key=b"hot", revision=last - 10).count == 1


def test_a_gateway_that_starts_in_an_outage_has_watchers_come_back(shared):
    shared.pause(*shared.replicas)
    try:
        with gateway_of(shared) as gateway:
            assert refusal(gateway.etcd.watch().create, key=b"patient")[0] == "UNAVAILABLE"
            shared.resume(*shared.replicas)
            shared.wait_serving()
            watch = gateway.etcd.watch().create(key=b"patient")
            shared.put("patient", "yes")
            assert watch.events(1)[0].kv.value == b"yes"
    finally:
        shared.resume(*shared.replicas)


@pytest.mark.soak
def test_a_watch_that_needs_a_leader_ends_without_one(shared, etcd):
    needy = etcd.watch(metadata=[("hasleader", "true")]).create(key=b"outage")
    patient = etcd.watch().create(key=b"outage")
    shared.pause(*shared.replicas)
    try:
        assert refusal(needy.next) == ("UNAVAILABLE", "etcdserver: no leader")
        assert refusal(etcd.Range, key=b"k") == ("UNAVAILABLE", "etcdserver: request timed out")
    finally:
        shared.resume(*shared.replicas)
    eventually(shared.leader)
    shared.put("outage", "over")
    assert patient.events(1)[0].kv.value == b"over"
