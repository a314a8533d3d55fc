"""The control plane's duties, and what works without it."""

import json
import shutil

import pytest
from e2e.cluster import eventually

from stampede.files import write_file
from stampede.link.certificates import Authority
from stampede.sequencers import Group, connect
from stampede.sequencers.interface import RENEWAL_NUMBER
from stampede.spec import load_spec
from stampede.state import State


@pytest.mark.backends("xdp-star", "software", "bmv2")
def test_a_sequencer_gets_a_new_epoch_whenever_it_needs_one(new_cluster, backend):
    cluster = new_cluster(backend)
    spec = load_spec(cluster.directory)
    driver = connect(spec.sequencers[0].kind, cluster.directory.socket("sequencer"))

    def restart():
        cluster.kill("sequencer")
        cluster.put("host-only", "works")
        cluster.start("sequencer")

    def lose_tables():
        driver.remove(1)

    def near_the_end():
        with State(cluster.directory) as state:
            epoch = state.cluster().epoch
            keys = state.keyring().traffic_keys(state.decisions().keys.current)
        driver.remove(1)
        place = (*spec.group_endpoint, spec.members("sequencer"))
        driver.program(Group(1, epoch, keys.stamp_key(1, epoch), *place, RENEWAL_NUMBER))

    for mishap in (restart, lose_tables, near_the_end):
        epoch = cluster.wait_serving("sequenced")["epoch"]
        cluster.kill("controlplane")
        mishap()
        driver.close()
        cluster.start("controlplane")
        cluster.put("after", mishap.__name__)
        cluster.wait_for(lambda status, epoch=epoch: (status["epoch"] or 0) > epoch)
    assert cluster.get("after") == b"near_the_end"


def test_serving_needs_no_control_plane_and_starting_an_enclave_does(new_cluster):
    cluster = new_cluster()
    leader = cluster.leader()
    cluster.kill("controlplane", leader)
    cluster.put("orphaned", "yes")
    assert cluster.leader() != leader

    cluster.start(leader)
    status = cluster.status()
    assert status["replicas"][leader]["role"] == "attesting"
    assert "controlplane: down" in status["waiting_for"]
    assert "controlplane: down" in cluster.run("status").stdout.decode()

    cluster.start("controlplane")
    status = cluster.wait_for(lambda status: not status["waiting_for"])
    assert status["replicas"][leader]["incarnation"] == 2
    assert cluster.get("orphaned") == b"yes"


def test_an_outage_is_explained(new_cluster):
    cluster = new_cluster("software")
    cluster.kill("replica-1")
    cluster.pause("replica-2")
    cluster.wait_for(lambda status: not status["serving"])
    line = cluster.fails("get", "--timeout", 0.2, "anything")
    assert all(part in line for part in ("not serving", "replica-1: down", "replica-2: paused"))
    cluster.resume("replica-2")
    cluster.put("back", "yes")


def test_a_host_that_is_not_enrolled_gets_no_keys(new_cluster):
    cluster = new_cluster("software")
    cluster.kill("replica-2")
    credential = cluster.directory.credential(2)
    enrolled = credential.rename(cluster.dir / "enrolled.pem")
    with State(cluster.directory) as state:
        write_file(credential, Authority(state.root_key).issue("replica", "replica-2")[0])
    assert "refused" in cluster.fails("dev", "start", "replica-2")
    enrolled.replace(credential)
    cluster.start("replica-2")
    assert cluster.status()["replicas"]["replica-2"]["incarnation"] == 2


def test_only_a_dev_cluster_accepts_simulated_evidence(new_cluster):
    cluster = new_cluster("software", "--replicas", 1)
    cluster.kill("controlplane", "replica-0")
    cluster.directory.spec.write_text(json.dumps(cluster.spec() | {"dev": False}))
    assert "only a dev cluster" in cluster.fails("dev", "start", "controlplane", "replica-0")


def test_a_rollback_of_every_disk_is_named(new_cluster, tmp_path):
    cluster = new_cluster()
    cluster.put("balance", "100")
    cluster.down()
    for name in cluster.replicas:
        shutil.copytree(cluster.data_dir(name), tmp_path / name)
    cluster.up()
    witnessed = cluster.status()["witnessed_slot"]
    cluster.put("balance", "0")
    eventually(lambda: cluster.status()["witnessed_slot"] > witnessed)
    cluster.kill("controlplane", *cluster.replicas)
    shutil.rmtree(cluster.directory.client_state)  # The control plane's record must do alone.
    for name in cluster.replicas:
        shutil.rmtree(cluster.data_dir(name))
        shutil.copytree(tmp_path / name, cluster.data_dir(name))

    assert "rollback" in cluster.fails("dev", "up")
    assert "rollback" in cluster.fails("get", "--timeout", 0.3, "balance")
    assert cluster.status()["rolled_back"]


def test_early_acknowledgement_states_its_trade(cluster_at, tmp_path):
    cluster = cluster_at(tmp_path)
    assert "taken out of M=1" in cluster.up("--early-acks", 1, "--sync-schedule", "constant")
    cluster.bench("--workload", "write", "--keys", 100, "--warmup", 0, "--seconds", 0.2)
    assert cluster.counter("early_acks") > 0
    assert "taken out of M=1" in cluster.run("status").stdout.decode()


def test_a_fourth_replica_buys_a_second_rollback(new_cluster):
    cluster = new_cluster(None, "--replicas", 4, "--max-rolled-back", 2)
    cluster.put("kept", "yes")
    cluster.down()
    for name in ("replica-0", "replica-1"):
        shutil.rmtree(cluster.data_dir(name))
    cluster.up()
    assert cluster.get("kept") == b"yes"
    assert "F=1 crashed and M=2" in cluster.run("status").stdout.decode()
