"""Faults on real processes. Each does harm, sees clients served or not, and heals the cluster."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path


def roles(cluster):
    """The leader, its fast-set follower and the spare follower, once all three are in one view."""

    def settled(status):
        replicas = list(status["replicas"].values())
        return status["serving"] and all(
            each and not each["suspicious"] and each["view"] == replicas[0]["view"]
            for each in replicas
        )

    status = cluster.wait_for(settled)
    leader = status["leader"]
    fast_set = status["replicas"][leader]["fast_set"]
    followers = [name for name in cluster.replicas if name != leader]
    followers.sort(key=lambda name: status["replicas"][name]["replica"] not in fast_set)
    return leader, *followers


@contextmanager
def killed(cluster, *names):
    cluster.kill(*names)
    yield
    cluster.start(*names)


@contextmanager
def paused(cluster, *names):
    cluster.pause(*names)
    yield
    cluster.resume(*names)


@contextmanager
def partitioned(cluster, name, others):
    cluster.partition([name], others)
    yield
    cluster.heal()


def served_while(harm, role):
    def fault(cluster, histories):
        with harm(cluster, roles(cluster)[role]):
            histories.expect()

    return fault


leader_killed, fast_follower_killed, spare_killed = (served_while(killed, n) for n in range(3))
leader_paused, fast_follower_paused, spare_paused = (served_while(paused, n) for n in range(3))


def majority_paused(cluster, histories):
    with paused(cluster, *roles(cluster)[1:]):
        histories.expect_outage()
    # Under ABD a write first asks for a time, and one that got none is known not to have happened.
    assert histories.any_undecided() or cluster.spec()["protocol"] == "abd"


def all_killed(cluster, histories):
    roles(cluster)
    with killed(cluster, *cluster.replicas):
        histories.expect_outage()


def leader_killed_without_controlplane(cluster, histories):
    leader = roles(cluster)[0]
    with killed(cluster, "controlplane", leader):
        histories.expect()


def controlplane_paused(cluster, histories):
    with paused(cluster, "controlplane"):
        histories.expect()


def follower_emptied(cluster, histories):
    """It must come back with the data: at the end it is one of only two replicas."""
    leader, follower, _ = roles(cluster)
    with killed(cluster, follower):
        shutil.rmtree(cluster.data_dir(follower))
        histories.expect()
    roles(cluster)
    with paused(cluster, leader):
        histories.expect()


def sequencer_killed(cluster, histories):
    epoch = cluster.wait_for(lambda status: status["path"] == "sequenced")["epoch"]
    with killed(cluster, "sequencer"):
        histories.expect()
        cluster.wait_serving("host-only")
    assert cluster.wait_for(lambda status: status["path"] == "sequenced")["epoch"] > epoch


def sequencer_paused(cluster, histories):
    with paused(cluster, "sequencer"):
        histories.expect()
    cluster.wait_serving("sequenced")


def junk_flood(cluster, histories):
    cluster.wait_serving("sequenced")
    before = cluster.counter("rejected_unknown_client")
    script = Path(__file__).with_name("junk_sender.py")
    command = cluster.command("client", sys.executable, str(script), f"{cluster.dir}/client.json")
    with subprocess.Popen(command) as sender:
        histories.expect()
    assert sender.returncode == 0
    assert cluster.counter("rejected_unknown_client") > before


def leader_cut_from_followers(cluster, histories):
    """Clients still reach it, so it could serve them stale reads."""
    leader, *followers = roles(cluster)
    with partitioned(cluster, leader, followers):
        histories.expect()
        cluster.wait_for(lambda status: status["leader"] in followers)
        histories.expect()


def leader_cut_from_fast_follower(cluster, histories):
    leader, follower, _ = roles(cluster)
    with partitioned(cluster, leader, [follower]):
        histories.expect(writes=200)


def follower_cut_from_all(cluster, histories):
    leader, follower, spare = roles(cluster)
    with partitioned(cluster, follower, [leader, spare, "client"]):
        histories.expect()


CRASHES = [leader_killed, fast_follower_killed, spare_killed, follower_emptied, all_killed]
PAUSES = [leader_paused, fast_follower_paused, spare_paused, majority_paused]
OF_CONTROLPLANE = [leader_killed_without_controlplane, controlplane_paused]
OF_SEQUENCER = [sequencer_killed, junk_flood]
PARTITIONS = [leader_cut_from_followers, leader_cut_from_fast_follower, follower_cut_from_all]
