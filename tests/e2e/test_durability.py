"""Acknowledged writes survive crashes, and disks that hosts have tampered with."""

import random
import shutil
import time

import pytest
from e2e.cluster import eventually
from e2e.disks import copy_disk, replace_disk, settle, store_snapshots, stored_bytes, write_load
from e2e.histories import judged
from e2e.ledger import Ledger


def crash_under_load(cluster, ledger, rounds, *load):
    chance = random.Random(rounds)
    with write_load(cluster, *load), ledger.writing():
        for _ in range(rounds):
            ledger.expect_more()
            time.sleep(chance.uniform(0, 0.2))
            cluster.kill(*cluster.replicas)
            cluster.start(*cluster.replicas)
            ledger.check()


def test_every_replica_is_killed_at_once(new_cluster):
    cluster = new_cluster()
    crash_under_load(cluster, Ledger(cluster), 3, "--clients", 64)


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_every_replica_is_killed_at_once_a_hundred_times(new_cluster, tmp_path):
    cluster = new_cluster()
    ledger = Ledger(cluster)
    with judged(cluster, tmp_path):
        crash_under_load(cluster, ledger, 100)
    print(f"{len(ledger.acknowledged)} acknowledged writes were read back; none was lost")


def test_one_disk_is_replaced_and_all_replicas_restart(new_cluster, tmp_path):
    cluster = new_cluster()
    ledger = Ledger(cluster)
    chance = random.Random(1)
    ledger.write()
    cluster.converged()
    older = {name: copy_disk(cluster, name, tmp_path / name) for name in cluster.replicas}
    store_snapshots(cluster)

    def roll_back(name):
        replace_disk(cluster, name, older[name])

    def borrow(name):
        other = next(each for each in cluster.replicas if each != name)
        replace_disk(cluster, name, cluster.data_dir(other))

    def scramble(name):
        for file in cluster.data_dir(name).iterdir():
            file.write_bytes(chance.randbytes(file.stat().st_size))

    for tamper in (roll_back, borrow, scramble):
        ledger.write()
        victim = cluster.leader()
        cluster.kill(*cluster.replicas)
        tamper(victim)
        planted = {file.name: file.read_bytes() for file in cluster.data_dir(victim).iterdir()}
        cluster.start(*cluster.replicas)
        ledger.check()
        settle(cluster)
        if tamper is not roll_back:
            files = [cluster.data_dir(victim) / name for name in planted]
            eventually(lambda files=files: not any(file.exists() for file in files))


def test_a_restart_fetches_only_what_is_missing_and_no_file_shows_a_key_or_value(new_cluster):
    cluster = new_cluster()
    ledger = Ledger(cluster)
    ledger.write()
    store_snapshots(cluster)
    ledger.write()
    follower = next(name for name in cluster.replicas if name != cluster.leader())
    cluster.kill(follower)
    ledger.write()
    cluster.start(follower)
    counters = settle(cluster)["replicas"][follower]["counters"]
    assert (counters["recovered_from_disk"], counters["snapshots_received"]) == (1, 0)

    cluster.down()
    for name in cluster.replicas:
        stored = stored_bytes(cluster.dir / name)
        assert stored.count(b"STMPSEAL") >= 2
        assert b"ledger-key" not in stored
        assert b"ledger-value" not in stored


def test_reads_do_not_write_to_disk(new_cluster):
    cluster = new_cluster()
    cluster.run("bench", "--keys", 100, "--seconds", 0)

    def syncs():
        return sum(each["disk"]["syncs"] for each in settle(cluster)["replicas"].values())

    before = syncs()
    options = ("--workload", "c", "--keys", 100, "--no-load", "--clients", 1, "--warmup", 0)
    reads = 0
    while reads < 500:
        reads += cluster.bench(*options, "--seconds", 1)["ops"]
    assert syncs() - before < reads / 4


@pytest.mark.parametrize("schedule", ["constant", "random", "round-robin"])
def test_early_acknowledgement_loses_nothing_in_a_crash(new_cluster, schedule):
    cluster = new_cluster(None, "--early-acks", 1, "--sync-schedule", schedule)
    ledger = Ledger(cluster)
    eventually(lambda: ledger.write() or cluster.counter("early_acks") > 0)
    crash_under_load(cluster, ledger, 1, "--clients", 16)


def test_five_replicas_with_one_rollback_restart_without_one(new_cluster):
    """F = 2 and M = 1: a restart needs F + 1 + M = 4 replicas, where M = F would need all five."""
    cluster = new_cluster(None, "--replicas", 5, "--max-rolled-back", 1)
    ledger = Ledger(cluster)
    ledger.write()
    first, second, third, fourth, _ = cluster.replicas
    cluster.kill(*cluster.replicas)
    shutil.rmtree(cluster.data_dir(first))
    cluster.start(first, second, third)
    assert not ledger.try_write(seconds=1)
    cluster.start(fourth)
    ledger.check()
