"""What is particular to RDMA. `make test-rdma` runs it on Soft-RoCE, with all marked `rdma`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from e2e.cluster import eventually
from e2e.machines import CHECKOUT
from e2e.roce import (
    PAYLOAD_OFFSETS,
    RC_WRITE_ONLY_WITH_IMMEDIATE,
    RC_WRITES,
    UD_SEND_ONLY,
    device_counter,
    device_of,
    on_soft_roce,
    send_frames,
    serve_ycsb,
    tapped,
)

from stampede.dev.options import is_privileged
from stampede.programs import find_program
from stampede_topologies.guest import why_no_guest
from stampede_topologies.soft_roce import has_soft_roce

without_soft_roce = pytest.mark.skipif(has_soft_roce(), reason="Soft-RoCE is here")


def stamped_frame(cluster, host):
    with tapped(cluster, host) as frames:
        cluster.put("key", "value")
    ours = (it for it in frames if it.is_multicast and it.opcode and it.payload.startswith(b"ST"))
    return next(frame for frame in ours if any(frame.payload[8:12]))


@on_soft_roce
def test_ycsb_goes_over_rdma_and_only_the_balance_word_lets_stamps_through(new_cluster):
    cluster = new_cluster("rdma-xdp", "--durability", "memory")
    result = serve_ycsb(cluster)
    print({name: result[name] for name in ("ops", "fast_path_share")})
    for name, replica in cluster.converged()["replicas"].items():
        transport = replica["transport"]
        assert transport["ring_writes"] > 0
        assert transport["work_requests"] >= transport["doorbells"] > 0
        assert transport["inline_sends"] > 0
        assert 0 < transport["send_completions"] < transport["packets_sent"] / 16
        assert device_counter(cluster, name, "rcvd_pkts") >= result["ops"] / 8

    frame = stamped_frame(cluster, "replica-0")
    word = PAYLOAD_OFFSETS[UD_SEND_ONLY] + 20
    unbalanced = frame[:word] + bytes(4) + frame[word + 4 :]
    cluster.kill("sequencer", "replica-1", "replica-2")

    def received():
        return cluster.status()["replicas"]["replica-0"]["transport"]["packets_received"]

    before = received()
    send_frames(cluster, "replica-0", [unbalanced] * 10 + [frame] * 3)
    assert eventually(received, lambda count: count >= before + 3) == before + 3

    devices = [device_of(cluster, host) for host in cluster.plan().hosts]
    cluster.down()
    eventually(lambda: not any(Path("/sys/class/infiniband", name).exists() for name in devices))


@on_soft_roce
def test_each_kind_of_traffic_takes_its_verb_and_is_sealed(new_cluster):
    cluster = new_cluster("rdma-xdp")
    key, value = b"the-key-in-plain-text", b"the-value-in-plain-text"
    leader = cluster.leader()
    with tapped(cluster, leader) as frames:
        cluster.put(key, value * 500)
        assert cluster.get(key) == value * 500
        counters = cluster.converged()["replicas"][leader]["transport"]
    assert sum(map(len, frames)) > 2 * len(value) * 500
    assert not any(key in frame or value in frame for frame in frames)

    assert counters["send_calls"] < counters["packets_sent"]  # The value's pieces share doorbells.

    def kinds(opcode, multicast, skip=0):
        chosen = (it for it in frames if (it.opcode, it.is_multicast) == (opcode, multicast))
        return {frame.payload[skip + 3] & 0x7F for frame in chosen}

    ordered, reply, peer = 1, 4, 5
    assert ordered in kinds(UD_SEND_ONLY, multicast=True)
    assert reply in kinds(UD_SEND_ONLY, multicast=False)
    assert peer in kinds(RC_WRITE_ONLY_WITH_IMMEDIATE, multicast=False, skip=2)


@on_soft_roce
def test_registered_memory_holds_no_key_or_value(new_cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(find_program("test-region-dump.so")))
    monkeypatch.setenv("REGION_DUMP", str(tmp_path))
    cluster = new_cluster("rdma-xdp")
    key, value = b"the-key-in-plain-text", b"the-value-in-plain-text"
    cluster.put(key, value * 500)
    assert cluster.get(key) == value * 500
    replicas = [cluster.pid(name) for name in cluster.converged()["replicas"]]
    for pid in replicas:
        os.kill(pid, signal.SIGTERM)  # Too little was sent for any buffer to have been reused.
    cluster.wait_for(lambda it: all(it["parts"][name] != "running" for name in cluster.replicas))

    dumps = {int(path.name): path.read_bytes() for path in tmp_path.iterdir()}
    with_the_value = {pid for pid, it in dumps.items() if len(it) - it.count(0) > len(value) * 500}
    assert with_the_value >= set(replicas)
    assert len(with_the_value) >= len(replicas) + 2  # The two clients.
    assert not any(key in dump or value in dump for dump in dumps.values())


@on_soft_roce
def test_state_is_transferred_by_writes_into_the_ring(new_cluster):
    cluster = new_cluster("rdma-none", "--durability", "memory")
    size = 300_000
    cluster.put("key", bytes(size))
    emptied = min(set(cluster.replicas) - {cluster.leader()})
    cluster.kill(emptied)
    with tapped(cluster, emptied) as frames:
        cluster.start(emptied)
        cluster.converged()
    assert sum(len(frame) for frame in frames if frame.opcode in RC_WRITES) > size
    assert sum(len(frame) for frame in frames if frame.opcode == UD_SEND_ONLY) < size / 10


@on_soft_roce
def test_where_there_is_soft_roce_no_guest_is_booted():
    boot = Path("/proc/sys/kernel/random/boot_id")
    command = [sys.executable, "-m", "stampede_topologies.guest", "cat", boot]
    assert subprocess.check_output(command, text=True) == boot.read_text()


@on_soft_roce
def test_an_idle_replica_stops_polling(new_cluster):
    cluster = new_cluster("rdma-none", "--durability", "memory")
    cluster.put("key", "value")
    start = time.monotonic()
    before = cluster.status()["replicas"]
    time.sleep(2)
    after = cluster.status()["replicas"]
    cpu_us = sum(after[name]["cpu_us"] - before[name]["cpu_us"] for name in after)
    assert cpu_us / 1e6 < (time.monotonic() - start) / 2  # One that polled would take all of it.


@on_soft_roce
def test_the_benchmark_counts_verbs(tmp_path):
    load = ("--setup", "xdp-memory", "--clients", "64", "--seconds", "2")
    bench = [sys.executable, "-m", "bench", "--disk", tmp_path, "--json", tmp_path / "verbs.json"]
    subprocess.run([*bench, "verbs", "--transport", "rdma", *load], cwd=CHECKOUT, check=True)
    rows = json.loads((tmp_path / "verbs.json").read_text())["results"]
    assert len(rows) == 4
    for row in rows:
        assert row["work_requests_per_op"] > row["doorbells_per_op"] > 0, row


@on_soft_roce
@pytest.mark.parametrize("sequencer", ["rdma-xdp", "rdma-bmv2"])
def test_the_whole_system_serves_and_survives_its_leader(new_cluster, sequencer):
    if not find_program("stampede-replica").with_name("stampede-enclave.signed").exists():
        pytest.skip("the Open Enclave SDK is not installed")
    cluster = new_cluster(sequencer, "--tee", "openenclave")
    serve_ycsb(cluster)
    cluster.put("key", "value")
    cluster.kill(cluster.leader())
    assert cluster.get("key") == b"value"
    serve_ycsb(cluster)


@on_soft_roce
@pytest.mark.parametrize("protocol", ["raft", "chain", "abd", "allconcur"])
def test_the_other_protocols_serve_and_survive_a_replica(new_cluster, protocol):
    cluster = new_cluster("rdma-xdp", "--protocol", protocol)
    cluster.put("key", "large" * 1000)
    assert all(it["transport"]["ring_writes"] for it in cluster.status()["replicas"].values())
    cluster.kill("replica-0")
    assert cluster.get("key") == b"large" * 1000


@on_soft_roce
def test_a_new_member_is_connected(new_cluster):
    cluster = new_cluster("rdma-xdp")
    cluster.put("key", "value")
    cluster.run("members", "replace", "--wait", 600, "replica-0")
    cluster.kill("replica-1")
    assert cluster.get("key") == b"value"
    assert cluster.status()["replicas"]["replica-3"]["transport"]["ring_writes"] > 0


@on_soft_roce
def test_a_setting_that_the_device_lacks_is_named(new_cluster, tmp_path):
    cluster = new_cluster("rdma-none", "--replicas", 1, "--durability", "memory")
    config = json.loads(cluster.directory.replica_config(0).read_text())
    for changes, reason in (
        ({"rdma": {"device": "absent"}}, "no RDMA device is named absent: stampede"),
        ({"rdma": {"gid_index": 200}}, "at the port and index that are set"),
        ({"rdma": {"mtu": 4096}}, "must be a power of two from 512 to 1024"),
        ({"listen": "127.0.0.1:0"}, "is the address 127.0.0.1"),
    ):
        assert reason in replica_failure(config | changes, tmp_path)


def replica_failure(config, directory):
    (directory / "replica.json").write_text(json.dumps(config))
    command = [find_program("stampede-replica"), "--config", directory / "replica.json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    return done.stderr.splitlines()[-1]


@without_soft_roce
def test_with_no_device_what_is_missing_is_named(cluster_at, tmp_path):
    said = cluster_at(tmp_path / "cluster").fails("dev", "up", "--transport", "rdma")
    assert "the kernel module rdma_rxe is not loaded" in said
    config = dict.fromkeys(("data_dir", "control_socket", "credential", "authority"), "unused") | {
        "replica": 0,
        "listen": "127.0.0.1:0",
        "replicas": {},
        "controlplane": "unix:unused",
        "owner_key": "00" * 32,
        "tee": "simulated",
        "rdma": {},
    }
    said = replica_failure(config, tmp_path)
    assert "there is no RDMA device" in said or "no RoCEv2 GID" in said


@without_soft_roce
@pytest.mark.timeout(1200)
def test_a_short_run_in_the_guest():
    if reason := why_no_guest() or (not is_privileged() and "the guest's clusters need root"):
        pytest.skip(reason)
    test = test_ycsb_goes_over_rdma_and_only_the_balance_word_lets_stamps_through.__name__
    inner = ["-m", "pytest", "-q", "--timeout", "1000", "--assert", "plain", f"{__file__}::{test}"]
    guest = [sys.executable, "-m", "stampede_topologies.guest", sys.executable, *inner]
    done = subprocess.run(guest, stdout=subprocess.PIPE, text=True, check=False)
    assert "1 passed" in done.stdout, done.stdout
