"""What an operator changes while a cluster serves: keys, the leader, members, sequencers, code."""

import json
import shutil
import stat
from dataclasses import replace

import pytest
from e2e.cluster import eventually
from e2e.disks import copy_disk, replace_disk, settle
from e2e.histories import judged

from stampede.dev.cluster import DevCluster
from stampede.programs import find_program
from stampede.sequencers import Group, connect
from stampede.spec import load_spec, save_spec
from stampede.state import State

PATIENCE = 30


def audit(cluster, topic):
    lines = cluster.run("audit", "--json", "--topic", topic).stdout.splitlines()
    return [json.loads(line)["text"] for line in lines]


def reports(cluster):
    return cluster.wait_for(lambda status: all(status["replicas"].values()))["replicas"]


def voters(cluster):
    """As the leader's enclave has them."""
    status = cluster.wait_serving()
    return status["replicas"][status["leader"]]["voters"]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Gives this test's clusters a replica program of their own. Each ending measures apart."""
    built, program = find_program("stampede-replica"), tmp_path / "bin/stampede-replica"
    program.parent.mkdir()
    monkeypatch.setenv("STAMPEDE_BIN", str(program.parent))

    def install(ending):
        draft = program.with_suffix(".new")
        shutil.copy(built, draft)
        with draft.open("ab") as file:
            file.write(ending)
        draft.replace(program)

    install(b"")
    return install


def leads_once_told(cluster, name):
    moved = cluster.run("leader", "move", name, check=False).returncode == 0
    return moved and cluster.leader() == name


def test_no_change_fails_an_operation(install, new_cluster, tmp_path):
    cluster = new_cluster()
    with judged(cluster, tmp_path, timeout=PATIENCE) as histories:
        cluster.run("keys", "rotate")
        assert {each["key_generation"] for each in reports(cluster).values()} == {2}
        histories.expect()

        eventually(lambda: leads_once_told(cluster, "replica-2"))  # A stall can depose it again.
        cluster.run("members", "replace", "replica-2")
        assert voters(cluster) == [0, 1, 3]
        histories.expect()

        assert b"F=2, M=2" in cluster.run("members", "add").stdout
        assert voters(cluster) == [0, 1, 3, 4, 5]
        histories.expect()
        cluster.run("members", "remove", "replica-0", "replica-1")  # All whom the clients knew.
        assert voters(cluster) == [3, 4, 5]
        histories.expect()

        install(b"version 2")
        new = cluster.run("upgrade").stdout.split()[2].rstrip(b".")
        assert cluster.run("members", "list").stdout.count(b"incarnation 2 of " + new) == 3
    assert histories.failures() == []

    cluster.kill("replica-4")
    install(b"")
    assert "retired by an upgrade" in cluster.fails("dev", "start", "replica-4")
    assert any("replica-4" in line for line in audit(cluster, "refusal"))
    assert "removed replica-2" in audit(cluster, "members")
    assert "made generation 3: replica-2 left" in audit(cluster, "keys")
    assert "replica-2 is asked to lead" in audit(cluster, "views")
    assert len(audit(cluster, "attestation")) == 9


def test_a_change_is_refused_if_it_would_lose_the_quorum_and_outlasts_a_kill(new_cluster):
    cluster = new_cluster("software")
    cluster.put("kept", "yes")
    cluster.kill("replica-2")
    assert "lose the quorum" in cluster.fails("members", "remove", "replica-0", "replica-1")
    assert "lose the quorum" in cluster.fails("upgrade")
    assert "1, 3, 5 or 7" in cluster.fails("members", "remove", "replica-2")
    assert "cannot lead" in cluster.fails("leader", "move", "replica-2")
    assert "not a replica's name" in cluster.fails("members", "remove", "two")

    cluster.run("members", "replace", "replica-2", "--wait", 0)
    cluster.kill("controlplane")
    cluster.start("controlplane")
    eventually(lambda: "removed replica-2" in audit(cluster, "members"))
    assert voters(cluster) == [0, 1, 3]
    cluster.down()
    cluster.up()
    assert cluster.get("kept") == b"yes"
    for path in cluster.directory.controlplane.glob("state.db*"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_keys_rotate_on_a_schedule_and_retired_ones_are_refused(new_cluster, tmp_path):
    cluster = new_cluster("software")
    cluster.put("kept", "yes")
    cluster.pause("replica-2")
    old_disk = copy_disk(cluster, "replica-2", tmp_path / "disk")
    with State(cluster.directory) as state:
        retired = state.keyring().traffic_keys(state.decisions().keys.current)

    spec = load_spec(cluster.directory)
    save_spec(cluster.directory, replace(spec, rotate_seconds=1))
    eventually(lambda: "made generation 2: on schedule" in audit(cluster, "keys"))
    save_spec(cluster.directory, spec)
    eventually(lambda: "retired generation 1" in audit(cluster, "keys"))
    epoch = cluster.wait_serving("sequenced")["epoch"]
    cluster.kill("controlplane")

    # The channel key, from a member that has slept through the rotation.
    cluster.resume("replica-2")
    cluster.wait_for(lambda it: it["replicas"]["replica-0"]["counters"]["rejected_unknown_key"])

    driver = connect("software", str(cluster.directory.socket("sequencer")))
    driver.remove(1)
    place = (*spec.group_endpoint, spec.members("sequencer", spec.replicas[:2]))
    driver.program(Group(1, epoch, retired.stamp_key(1, epoch), *place, 1 << 20))
    assert cluster.get("kept") == b"yes"
    counters = cluster.status()["replicas"]["replica-0"]["counters"]
    assert counters["rejected_bad_stamp"] > 0

    cluster.start("controlplane")
    eventually(lambda: any("disk keys of replica-2" in line for line in audit(cluster, "keys")))
    cluster.kill("replica-2")
    replace_disk(cluster, "replica-2", old_disk)
    cluster.start("replica-2")
    counters = settle(cluster)["replicas"]["replica-2"]["counters"]
    assert (counters["recovered_from_disk"], counters["recovered_empty"]) == (0, 1)


@pytest.mark.backends("xdp-star")
def test_sequencers_are_switched(new_cluster, backend):
    cluster = new_cluster(backend, "--topology", "leaf-spine")
    assert "there is sequencer, standby" in cluster.fails("sequencer", "switch", "spare")
    epoch = cluster.wait_serving("sequenced")["epoch"]
    cluster.run("sequencer", "switch", "standby")
    cluster.put("spine", "1")
    status = cluster.wait_serving("sequenced")
    assert (status["sequencer"], status["epoch"]) == ("standby", epoch + 1)
    cluster.kill("sequencer")
    assert "cannot switch" in cluster.fails("sequencer", "switch", "sequencer")


@pytest.mark.soak
def test_a_leader_is_replaced_although_its_host_takes_no_orders(new_cluster, tmp_path):
    cluster = new_cluster()
    leader = cluster.leader()
    with judged(cluster, tmp_path, timeout=PATIENCE) as histories:
        DevCluster(cluster.directory).cut_from_controlplane(leader)
        cluster.run("members", "replace", leader)
        assert leader not in cluster.status()["replicas"]
    assert histories.failures() == []
    assert any("takes no directive" in line for line in audit(cluster, "keys"))


@pytest.mark.soak
def test_a_cluster_grows_from_one_to_seven_and_back(new_cluster, backend, tmp_path):
    cluster = new_cluster(backend, "--replicas", 1)
    with judged(cluster, tmp_path, timeout=PATIENCE) as histories:
        for size in (3, 5, 7):
            cluster.run("members", "add")
            assert voters(cluster) == list(range(size))
            histories.expect()
        for first in (0, 2, 4):
            cluster.run("members", "remove", first, first + 1)
            assert voters(cluster) == list(range(first + 2, 7))
            histories.expect()
    assert histories.failures() == []
