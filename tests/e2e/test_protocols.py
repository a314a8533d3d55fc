"""Every protocol passes the same tests, on one cluster each, and keeps its own limits."""

import shutil
import subprocess

import pytest
from e2e import faults
from e2e.cluster import BACKENDS, Cluster, eventually
from e2e.conftest import take_down
from e2e.disks import copy_disk, replace_disk, settle, store_snapshots, stored_bytes
from e2e.histories import judged
from e2e.ledger import Ledger
from e2e.test_faults import suffer
from e2e.test_operations import install  # noqa: F401 (a fixture)

from stampede.client import Client, ClientError, PermissionDeniedError, Put, Range
from stampede.spec import PROTOCOLS

OTHERS = [name for name in PROTOCOLS if name != "ordered"]
PATIENCE = 60


@pytest.fixture(scope="module", params=OTHERS)
def cluster(request, tmp_path_factory):
    """On loopback, where this process can reach it. The last test leaves it unfit."""
    cluster = Cluster(tmp_path_factory.mktemp(request.param))
    try:
        assert request.param in cluster.up(*BACKENDS["software"], "--protocol", request.param)
        yield cluster
    finally:
        take_down(cluster)


def test_it_serves_what_it_can_and_says_what_it_cannot(cluster):
    protocol, large = cluster.spec()["protocol"], bytes(range(256)) * 1200
    with Client(cluster.dir, timeout=PATIENCE) as client:
        client.put("small", "plain-text")
        client.put("large", large)
        client.put("gone", "soon")
        client.delete("gone")
        found = [client.get(key).value for key in ("small", "large", "gone")]
        assert found == [b"plain-text", large, None]
        if protocol == "abd":
            for beyond in (
                lambda: client.txn([], [Put("a", "b")]),
                lambda: client.execute(Range("a", "z")),
            ):
                with pytest.raises(ClientError, match="no transactions"):
                    beyond()
        else:
            with client.watch("watched") as watch:
                assert client.txn([], [Put("watched", "seen")]).succeeded
                assert watch.next(PATIENCE).entry.value == b"seen"
    assert (
        cluster.bench(
            "--workload", "b", "--keys", 200, "--rate", 2000, "--warmup", 0, "--seconds", 0.2
        )["errors"]
        == 0
    )
    assert f"the {protocol} protocol has no `members`" in cluster.fails("members", "add")
    assert not any(b"plain-text" in stored_bytes(cluster.data_dir(it)) for it in cluster.replicas)
    if protocol in ("raft", "abd"):  # The others never broadcast.
        eventually(lambda: cluster.put("small", "again") or cluster.counter("broadcasts_sequenced"))


def test_permissions_revocation_and_rotation_hold(cluster):
    cluster.run("clients", "issue", "app", "--read-write", "app/")
    generation = min(it["key_generation"] for it in settle(cluster)["replicas"].values())
    with Client(cluster.dir / "clients/app", timeout=PATIENCE) as app:
        app.put("app/own", "before")
        for outside in (lambda: app.get("small"), lambda: app.put("small", "mine")):
            with pytest.raises(PermissionDeniedError):
                outside()
    with Client(cluster.dir / "clients/app", timeout=0.5) as app:
        eventually(lambda: succeeds(lambda: app.get("app/own")))
        cluster.run("clients", "revoke", "app")
        assert not succeeds(lambda: app.put("app/own", "after"))
    assert cluster.get("app/own") == b"before"
    assert all(it["key_generation"] > generation for it in settle(cluster)["replicas"].values())


def succeeds(call):
    try:
        call()
    except ClientError:
        return False
    return True


def test_kills_restarts_and_a_rollback_leave_a_linearizable_history(cluster, tmp_path):
    with judged(cluster, tmp_path) as histories:
        leader, *_ = faults.roles(cluster)
        with faults.killed(cluster, leader):
            older = copy_disk(cluster, leader, tmp_path / "older")
            histories.expect()
        faults.roles(cluster)
        # In a chain it is now the tail, and wakes up with reads that it must not answer.
        with faults.paused(cluster, leader):
            histories.expect()
        histories.expect()
        faults.roles(cluster)
        with faults.killed(cluster, *cluster.replicas):
            replace_disk(cluster, leader, older)
    settle(cluster)


def test_a_backup_holds_every_acknowledged_write(cluster, tmp_path):
    ledger = Ledger(cluster)
    ledger.write()
    cluster.run("backup", tmp_path / "backup")
    cluster.put("later", "lost")
    cluster.run("restore", tmp_path / "backup")
    ledger.check()
    cluster.fails("get", "--timeout", PATIENCE, "later")


def test_a_rollback_of_every_disk_is_named(cluster, tmp_path):
    store_snapshots(cluster)
    cluster.pause(*cluster.replicas)
    older = {name: copy_disk(cluster, name, tmp_path / name) for name in cluster.replicas}
    cluster.resume(*cluster.replicas)
    copied = max(it["log_end"] for it in cluster.converged()["replicas"].values())
    cluster.put("balance", "0")
    eventually(lambda: cluster.status()["witnessed_slot"] > copied)
    cluster.kill("controlplane", *cluster.replicas)
    shutil.rmtree(cluster.directory.client_state)  # The control plane's record must do alone.
    for name, disk in older.items():
        replace_disk(cluster, name, disk)
    assert "rollback" in cluster.fails("dev", "up")


def test_a_protocol_is_known_and_fixed(cluster_at, tmp_path):
    cluster = cluster_at(tmp_path / "cluster")
    done = cluster.run("dev", "up", "--protocol", "paxos", check=False)
    assert done.returncode != 0
    assert b"not one of ordered, raft, chain, abd, allconcur" in done.stderr


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize("protocol", OTHERS)
@pytest.mark.backends("xdp-star", "software", "none", "openenclave")
def test_every_fault(new_cluster, backend, protocol, tmp_path):
    cluster = new_cluster(backend, "--protocol", protocol, "--loss", "1")
    sequence = [*faults.CRASHES, *faults.PAUSES]
    if protocol != "chain":  # Which only the control plane can mend.
        sequence += faults.OF_CONTROLPLANE
    if not cluster.plan().on_loopback:
        sequence += [faults.leader_cut_from_fast_follower, faults.follower_cut_from_all]
    suffer(cluster, tmp_path, sequence)


@pytest.mark.soak
@pytest.mark.parametrize("protocol", OTHERS)
@pytest.mark.parametrize("durability", ["disk", "memory"])
def test_an_upgrade_of_five_replicas(install, new_cluster, protocol, durability, tmp_path):  # noqa: F811
    options = ("--protocol", protocol, "--durability", durability, "--replicas", 5)
    cluster = new_cluster("software", *options)
    with judged(cluster, tmp_path, timeout=PATIENCE) as histories:
        if protocol in ("raft", "abd"):
            cluster.run("leader", "move", "replica-2")
            assert cluster.leader() == "replica-2"
        else:
            assert "has no `leader`" in cluster.fails("leader", "move", "replica-2")
        install(b"version 2")
        cluster.run("upgrade")
    assert histories.failures() == []


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.backends("xdp-star")
def test_a_chain_is_mended_around_a_host_that_only_the_control_plane_reaches(
    new_cluster, backend, tmp_path
):
    cluster = new_cluster(backend, "--protocol", "chain")

    def chain():
        status = cluster.wait_serving()
        return status["replicas"][status["leader"]]["fast_set"]

    with judged(cluster, tmp_path) as histories:
        for place in (1, 0, 2):
            cut = f"replica-{eventually(chain, lambda ids: len(ids) == 3)[place]}"
            others = [name for name in cluster.replicas if name != cut]
            with faults.partitioned(cluster, cut, [*others, "client"]):
                histories.expect()


@pytest.mark.soak
def test_registers_are_restored_into_an_empty_directory(new_cluster, cluster_at, tmp_path):
    cluster, restored = new_cluster("software", "--protocol", "abd"), cluster_at(tmp_path / "new")
    ledger = Ledger(cluster)
    ledger.write()
    cluster.run("backup", tmp_path / "backup")
    root_key = cluster.directory.root_key
    restored.run("restore", "--protocol", "abd", "--root-key", root_key, tmp_path / "backup")
    restored.up()
    assert ledger.read(restored) == ledger.acknowledged


def test_the_build_without_cryptography_cannot_pass_for_the_real_one(
    new_cluster, monkeypatch, pytestconfig
):
    build = pytestconfig.rootpath / "build"
    subprocess.run(["ninja", "-C", build, "no-crypto"], check=True, capture_output=True)
    programs = build / "no-crypto/bin"
    for name in ("stampede-replica", "stampede-client"):
        done = subprocess.run([programs / name, "--help"], capture_output=True, check=False)
        assert (done.returncode, b"without cryptography" in done.stderr) == (2, True)
    assert "no-crypto" not in (build / "cmake_install.cmake").read_text()

    with monkeypatch.context() as benchmark:
        benchmark.setenv("STAMPEDE_BIN", str(programs))
        benchmark.setenv("STAMPEDE_NO_CRYPTO", "benchmark")
        cluster = new_cluster("software", "--protocol", "raft", "--replicas", 1)
        cluster.run("bench", "--timeout", 30, "--keys", 1, "--seconds", 0)
    assert b"user000000000000" in stored_bytes(cluster.data_dir("replica-0"))
    cluster.fails("get", "--timeout", 0.3, "key")
