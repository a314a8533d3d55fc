"""Under every fault, clients are served again and what they saw is linearizable."""

import random

import pytest
from e2e import faults
from e2e.histories import judged


def suffer(cluster, directory, sequence):
    with judged(cluster, directory) as histories:
        for fault in sequence:
            fault(cluster, histories)
            histories.expect()
    cluster.converged()


@pytest.mark.rdma
def test_failover(new_cluster, backend, tmp_path):
    cluster = new_cluster(backend)
    sequencer = [faults.sequencer_killed] if cluster.spec()["sequencers"] else []
    suffer(cluster, tmp_path, [faults.leader_killed_without_controlplane, *sequencer])


@pytest.mark.rdma
@pytest.mark.backends("none")
def test_an_emptied_follower_catches_up(new_cluster, backend, tmp_path):
    suffer(new_cluster(backend), tmp_path, [faults.follower_emptied])


def test_crashes(new_cluster, tmp_path):
    suffer(new_cluster(), tmp_path, faults.CRASHES)


def test_pauses_on_a_lossy_network(new_cluster, tmp_path):
    suffer(
        new_cluster("software", "--loss", "2"), tmp_path, [*faults.PAUSES, faults.sequencer_paused]
    )


@pytest.mark.backends("xdp-star")
def test_partitions_and_junk(new_cluster, backend, tmp_path):
    suffer(new_cluster(backend), tmp_path, [faults.junk_flood, *faults.PARTITIONS])


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.parametrize("loss", ["0", "2"])
def test_every_fault_in_a_seeded_order(new_cluster, backend, tmp_path, loss):
    cluster = new_cluster(backend, "--loss", loss)
    sequence = [*faults.CRASHES, *faults.PAUSES, *faults.OF_CONTROLPLANE]
    for sequencer in cluster.spec()["sequencers"]:
        sequence += faults.OF_SEQUENCER
        if sequencer["kind"] == "software":
            sequence.append(faults.sequencer_paused)
    if not cluster.plan().on_loopback:
        sequence += faults.PARTITIONS
    sequence *= 2
    random.Random(f"{backend} {loss}").shuffle(sequence)
    suffer(cluster, tmp_path, sequence)
