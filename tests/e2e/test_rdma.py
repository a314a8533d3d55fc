"""What is particular to RDMA. `make test-rdma` runs it on Soft-RoCE, with all marked `rdma`."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from e2e.cluster import eventually

from stampede.dev.options import is_privileged
from stampede.programs import find_program
from stampede_topologies.guest import why_no_guest
from stampede_topologies.soft_roce import has_soft_roce, interface_of

on_soft_roce = pytest.mark.skipif(not has_soft_roce(), reason="no Soft-RoCE: `make test-rdma`")
without_soft_roce = pytest.mark.skipif(has_soft_roce(), reason="Soft-RoCE is here")

YCSB = ("--timeout", 60, "--workload", "a", "--keys", 100, "--clients", 8, "--seconds", 2)
PACKET_OFFSET = 14 + 20 + 8 + 12 + 8  # Ethernet, IPv4, UDP, BTH and DETH.
ALL_PROTOCOLS = 3
REPLAY = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as port:
    port.bind((sys.argv[1], 0))
    for frame in sys.argv[2:]:
        port.send(bytes.fromhex(frame))
"""


def device_counter(cluster, host, name):
    device = interface_of(cluster.plan().hosts[host])
    return int(Path(f"/sys/class/infiniband/{device}/ports/1/hw_counters/{name}").read_text())


def serve_ycsb(cluster):
    return cluster.bench_fast_path(*YCSB, seconds=300)


def stamped_frame(cluster, host):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        tap.bind((interface_of(cluster.plan().hosts[host]), ALL_PROTOCOLS))
        cluster.put("key", "value")
        while True:
            frame = tap.recv(2048)
            packet = frame[PACKET_OFFSET:]
            if frame[0] == 1 and packet.startswith(b"ST") and any(packet[8:12]):
                return frame


@on_soft_roce
def test_ycsb_goes_over_rdma_and_only_the_balance_word_lets_stamps_through(new_cluster):
    cluster = new_cluster("rdma-xdp", "--durability", "memory")
    result = serve_ycsb(cluster)
    print({name: result[name] for name in ("ops", "fast_path_share")})
    for name, replica in cluster.converged()["replicas"].items():
        transport = replica["transport"]
        assert transport["ring_writes"] > 0
        assert transport["work_requests"] >= transport["doorbells"] > 0
        assert device_counter(cluster, name, "rcvd_pkts") >= result["ops"] / 8

    frame = stamped_frame(cluster, "replica-0")
    word = PACKET_OFFSET + 20
    unbalanced = frame[:word] + bytes(4) + frame[word + 4 :]
    cluster.kill("sequencer", "replica-1", "replica-2")

    def received():
        return cluster.status()["replicas"]["replica-0"]["transport"]["packets_received"]

    before = received()
    frames = [each.hex() for each in [unbalanced] * 10 + [frame] * 3]
    replay = cluster.command("switch", sys.executable, "-S", "-c", REPLAY, "replica-0", *frames)
    subprocess.run(replay, check=True)
    assert eventually(received, lambda count: count >= before + 3) == before + 3

    devices = [interface_of(host) for host in cluster.plan().hosts.values()]
    cluster.down()
    eventually(lambda: not any(Path("/sys/class/infiniband", name).exists() for name in devices))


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
