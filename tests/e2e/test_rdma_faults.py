"""Cut links, slow peers and hosts that send nonsense, over Soft-RoCE."""

import random
import subprocess
import time
from contextlib import closing

import pytest
from e2e.cluster import eventually
from e2e.mock_host import CREDIT_OFFSET, GREETING_PERIOD, RING_BYTES, MockHost, batch_of
from e2e.roce import (
    RC_WRITE_ONLY_WITH_IMMEDIATE,
    RC_WRITES_WITH_IMMEDIATE,
    UD_SEND_ONLY,
    device_counter,
    device_of,
    on_soft_roce,
    send_frames,
    tapped,
)

pytestmark = on_soft_roce

BATCHES_IN_FLIGHT = 256
MOST_CREDITS = 4
HEADER_BYTES = 64


def run_ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Pair:
    """The leader of a cluster that holds one key, a follower, and the third replica."""

    def __init__(self, cluster):
        self.cluster = cluster
        cluster.put("key", "value")
        self.leader = cluster.converged()["leader"]
        self.follower, self.third = (name for name in cluster.replicas if name != self.leader)

    def report(self, name):
        return self.cluster.status()["replicas"][name]

    def count(self, name, counter):
        report = self.report(name)
        return (report["counters"] | report["transport"])[counter]

    def await_rise(self, name, counter, before):
        eventually(lambda: self.count(name, counter), lambda count: count > before)

    def mock_follower(self):
        addresses = self.cluster.address_of(self.follower), self.cluster.address_of(self.leader)
        return closing(MockHost(*addresses))

    def sent(self, sender, frames, *opcodes):
        ip = self.cluster.plan().hosts[sender].ip
        return [frame for frame in frames if frame.source == ip and frame.opcode in opcodes]

    def await_frame(self, sender, link, opcode):
        """Writes a key until such a frame crosses the link of that host."""

        def found():
            with tapped(self.cluster, link) as frames:
                self.cluster.put("other", "value")
            return [
                it for it in self.sent(sender, frames, opcode) if len(it.payload) >= HEADER_BYTES
            ]

        return eventually(found)[-1]

    def await_writes_to_leader(self):
        """Gives a packet that the follower has written into the leader's ring."""
        batch = self.await_frame(self.follower, self.leader, RC_WRITE_ONLY_WITH_IMMEDIATE).payload
        return batch[2 : 2 + int.from_bytes(batch[:2])]


@pytest.fixture
def pair(new_cluster):
    return Pair(new_cluster("rdma-none"))


def test_a_queue_pair_that_a_cut_link_broke_reconnects(pair):
    cluster, cut = pair.cluster, pair.follower
    pair.await_writes_to_leader()
    incarnation = pair.report(cut)["incarnation"]
    lost = pair.count(pair.leader, "connections_lost")

    def forwarding(verb):
        entry = (cluster.plan().hosts[cut].mac, "dev", cut, "master", "static")
        subprocess.run(cluster.command("switch", "bridge", "fdb", verb, *entry), check=True)

    forwarding("delete")
    cluster.put("key", "written meanwhile")
    pair.await_rise(pair.leader, "connections_lost", lost)
    assert any(device_counter(cluster, end, "retry_exceeded_err") for end in (pair.leader, cut))
    forwarding("add")

    pair.await_writes_to_leader()
    assert cluster.converged()["replicas"][cut]["incarnation"] == incarnation
    cluster.kill(pair.third)
    assert cluster.get("key") == b"written meanwhile"


def test_a_replica_outlives_its_interface_going_down(pair):
    cluster, device = pair.cluster, device_of(pair.cluster, pair.leader)
    incarnation = pair.report(pair.leader)["incarnation"]
    cluster.kill(pair.follower)  # So that datagrams are sent to it, and the leader is needed.
    pair.await_frame(pair.leader, pair.follower, UD_SEND_ONLY)
    run_ip(f"link set {device} down")
    pair.await_rise(pair.leader, "datagram_resets", 0)
    neighbours = cluster.plan().hosts.values()
    run_ip(
        f"link set {device} up",
        *(f"neighbour replace {it.ip} lladdr {it.mac} dev {device}" for it in neighbours),
    )
    pair.await_frame(pair.leader, "client", UD_SEND_ONLY)
    assert cluster.get("key") == b"value"
    assert pair.report(pair.leader)["incarnation"] == incarnation


def test_a_datagram_larger_than_the_mtu_is_counted_and_breaks_nothing(pair):
    request = pair.await_frame("client", pair.leader, UD_SEND_ONLY)
    send_frames(pair.cluster, pair.leader, [request.carrying(bytes(1400))])
    pair.await_rise(pair.leader, "rejected_foreign", 0)
    assert pair.count(pair.leader, "datagram_resets") == 0


def test_a_sender_out_of_credit_waits_and_keeps_its_connection(pair):
    cluster, slow = pair.cluster, pair.follower
    pair.await_writes_to_leader()
    lost = pair.count(pair.leader, "connections_lost")
    batches = []

    def has_fallen_silent():
        with tapped(cluster, slow) as frames:
            cluster.bench("--workload", "write", "--keys", 1, "--clients", 1, "--seconds", 0.2)
        batches.append(len(pair.sent(pair.leader, frames, *RC_WRITES_WITH_IMMEDIATE)))
        return batches[-1] == 0

    cluster.pause(slow)
    eventually(has_fallen_silent)
    assert BATCHES_IN_FLIGHT / 2 < sum(batches) <= BATCHES_IN_FLIGHT + MOST_CREDITS
    cluster.resume(slow)
    cluster.converged()
    assert pair.count(pair.leader, "connections_lost") == lost


def test_garbage_in_a_ring_is_rejected_like_any_forged_packet(pair):
    cluster = pair.cluster
    genuine = pair.await_writes_to_leader()
    cluster.kill(pair.follower)
    before = cluster.converged()["replicas"][pair.leader]
    noise = random.Random(7).randbytes
    forged = genuine[:56] + (int.from_bytes(genuine[56:64]) + 10_000).to_bytes(8) + genuine[64:]
    writes = [
        ("rejected_replayed", 0, batch_of(genuine), 0),
        ("rejected_forged", 1000, batch_of(forged), 1000),
        ("rejected_foreign", 2000, batch_of(noise(500)), 2000),
        ("rejected_oversized", 3000, b"\xff\xff" + noise(5000), 3000),
        ("rejected_truncated", 0, batch_of(genuine), RING_BYTES - 10),  # Runs off the ring's end.
    ]
    with pair.mock_follower() as host, host.connected():
        assert host.write(0, batch_of(forged), immediate=2**32 - 1) == "success"
        for counter, offset, data, immediate in writes:
            count = pair.count(pair.leader, counter)
            assert host.write(offset, data, immediate=immediate) == "success"
            pair.await_rise(pair.leader, counter, count)
        assert host.write(CREDIT_OFFSET + 8, noise(8)) == "remote access error"

    after = pair.report(pair.leader)
    assert all(after[same] == before[same] for same in ("incarnation", "view"))
    assert cluster.get("key") == b"value"
    cluster.start(pair.follower)
    pair.await_writes_to_leader()


def test_the_key_of_one_peers_ring_is_of_no_use_to_another(pair):
    pair.cluster.kill(pair.follower)
    write = pair.await_frame(pair.third, pair.leader, RC_WRITE_ONLY_WITH_IMMEDIATE)
    with pair.mock_follower() as host, host.connected(ring=write.target):
        assert host.write(0, b"garbage") == "remote access error"


def test_a_peer_that_disregards_credit_loses_its_connection(pair):
    cluster = pair.cluster
    cluster.kill(pair.follower)

    def false_credit(host):
        assert host.write(CREDIT_OFFSET, (2**40).to_bytes(8)) == "success"

    def more_than_a_ring(host):
        cluster.pause(pair.leader)
        for _ in range(2):
            assert host.write(0, b"x", size=RING_BYTES // 2 + 1, immediate=0) == "success"
        cluster.resume(pair.leader)

    for misdeed in (false_credit, more_than_a_ring):
        with pair.mock_follower() as host, host.connected():
            lost = pair.count(pair.leader, "connections_lost")
            misdeed(host)
            pair.await_rise(pair.leader, "connections_lost", lost)
    assert cluster.get("key") == b"value"


@pytest.mark.parametrize("resolves", [True, False], ids=["present", "absent"])
def test_a_host_that_keeps_offering_connections_does_not_unseat_the_leader(pair, resolves):
    cluster = pair.cluster
    cluster.kill(pair.follower)
    if not resolves:
        ip = cluster.plan().hosts[pair.follower].ip
        run_ip(
            f"address delete {ip}/24 dev {device_of(cluster, pair.follower)}",
            f"neighbour delete {ip} dev {device_of(cluster, pair.leader)}",
        )
    start = time.monotonic()
    before = pair.report(pair.leader)
    noise = random.Random(7).randbytes
    with pair.mock_follower() as host:
        for _ in range(300):
            host.greet(noise(25))
            time.sleep(0.005)
    cluster.put("key", "served")
    after = pair.report(pair.leader)
    assert after["view"] == before["view"]
    lost = after["transport"]["connections_lost"] - before["transport"]["connections_lost"]
    assert (2 if resolves else 0) < lost <= (time.monotonic() - start) / GREETING_PERIOD + 1
