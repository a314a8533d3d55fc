"""Loss, delay, and switches and machines that several clusters share."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from e2e.cluster import eventually
from e2e.roce import device_counter

from stampede import bundles
from stampede.spec import load_spec
from stampede.state import State


@pytest.mark.rdma
def test_with_loss_every_write_is_applied_exactly_once(new_cluster, backend):
    cluster = new_cluster(backend, "--loss", 1)
    cluster.await_memo()
    cluster.kill("controlplane")
    before = cluster.converged()["replicas"]
    writes = 1500
    load = ("--keys", writes, "--batch", 1, "--clients", 32, "--seconds", 0)
    cluster.run("bench", "--timeout", 60, *load)
    status = cluster.converged()

    counters = [
        {key: count - before[name]["counters"][key] for key, count in replica["counters"].items()}
        for name, replica in status["replicas"].items()
    ]
    straight = [c for c in counters if not c["entries_undone"] and not c["snapshots_received"]]
    assert {each["operations_applied"] for each in straight} == {writes}
    listing = cluster.run("get", "--timeout", 60, "--prefix", "--keys-only", "user").stdout
    assert len(set(listing.split())) == writes
    if backend.startswith("rdma"):
        assert any(device_counter(cluster, it, "completer_retry_err") for it in cluster.replicas)
    if not backend.endswith("none"):
        assert sum(each["gaps_queried"] + each["entries_requested"] for each in counters) > 0


@pytest.mark.backends("xdp-star", "xdp-one-nic")
def test_delay_and_loss_show_in_a_ping(new_cluster, backend):
    cluster = new_cluster(backend, "--delay", 2000, "--loss", 3)
    ping = ["ping", "-q", "-c", 200, "-i", 0.002, "-W", 1, cluster.plan().hosts["replica-0"].ip]
    said = cluster.run("dev", "shell", "client", *ping).stdout.decode()
    assert float(re.search(r"= ([\d.]+)/", said)[1]) >= 4.0
    assert 100 < int(re.search(r"(\d+) received", said)[1]) < 200
    assert cluster.bench("--keys", 10, "--warmup", 0, "--seconds", 0.2)["p50_us"] >= 4000


def second_group(first, second):
    """Starts another cluster, as group 2, on the hosts and the sequencer of the first."""
    directory, spec = second.directory, load_spec(first.directory)

    def moved(address):
        return address.replace(":7000", ":7002")

    (sequencer,) = spec.sequencers
    spec = replace(
        spec,
        group=2,
        replicas=tuple(
            replace(each, address=moved(each.address), listen=moved(each.listen))
            for each in spec.replicas
        ),
        sequencers=(replace(sequencer, shared=True),),
    )
    directory.run.mkdir()
    directory.logs.mkdir()
    shutil.copy(first.directory.dev_options, directory.path)
    for path in (first.directory.network, *first.directory.run.glob("node-*.pid")):
        shutil.copy(path, directory.run)
    directory.socket("sequencer").symlink_to(first.directory.socket("sequencer"))
    bundles.found_cluster(directory, spec)
    with State(directory) as state:
        bundles.write_owner_bundle(directory, spec, state)
    second.start("controlplane", "sequencer", *second.replicas)
    second.wait_serving("sequenced")


def noops_under_load_from_two_cpus(groups):
    """None if a group left the sequencer meanwhile."""
    for group in groups:
        group.wait_serving("sequenced")
    before = sum(group.counter("noops") for group in groups)
    cpus = sorted(os.sched_getaffinity(0))
    load = ("bench", "--json", "--workload", "a", "--keys", 100, "--batch", 1, "--clients", 16)
    senders = [
        subprocess.Popen(
            ["taskset", "-c", str(cpu), *group.argv(*load, "--warmup", 0, "--seconds", 1)],
            stdout=subprocess.PIPE,
        )
        for group in groups
        for cpu in (cpus[0], cpus[-1])
    ]
    results = [json.loads(sender.communicate()[0]) for sender in senders]
    assert all(result["ops"] > 0 and result["errors"] == 0 for result in results)
    for group in groups:
        group.converged()
        # A number that was given twice would show as a mismatch or a divergence.
        for counter in ("cache_mismatches", "log_divergences", "rejected_foreign"):
            assert group.counter(counter) == 0, counter
    if any(result["path"] != "sequenced" for result in results):
        return None
    return sum(group.counter("noops") for group in groups) - before


@pytest.mark.backends("xdp-star", "xdp-one-nic")
def test_two_groups_with_senders_on_two_cpus_need_no_noop(
    new_cluster, cluster_at, backend, tmp_path
):
    """A CPU that stalls for 10 ms with stamped packets in hand earns no-ops, so a round may repeat.

    The scenario PacketsThatAreOvertakenGetNoNoop checks that limit on a simulated clock.
    """
    groups = [new_cluster(backend), cluster_at(tmp_path)]
    second_group(*groups)
    eventually(lambda: noops_under_load_from_two_cpus(groups), lambda noops: noops == 0)


@pytest.mark.backends("xdp-star", "software")
def test_clusters_run_side_by_side(new_cluster, backend):
    one, other = new_cluster(backend), new_cluster(backend)
    one.put("name", "one")
    other.put("name", "other")
    assert one.get("name") == b"one"
    one.down()
    assert other.get("name") == b"other"


@pytest.mark.backends("xdp-star", "bmv2")
def test_the_standby_takes_over_in_a_leaf_spine(new_cluster, backend):
    cluster = new_cluster(backend, "--topology", "leaf-spine")
    cluster.put("spine", "0")
    for _ in range(2):
        status = cluster.wait_serving("sequenced")
        dead, epoch = status["sequencer"], status["epoch"]
        (alive,) = {"sequencer", "standby"} - {dead}
        cluster.start(alive)
        cluster.kill(dead)
        status = cluster.wait_for(lambda status, epoch=epoch: (status["epoch"] or 0) > epoch)
        assert status["sequencer"] == alive
        cluster.put("spine", alive)
        assert cluster.get("spine") == alive.encode()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("xdp-star", "--topology leaf-spine --delay 10"),
        ("software", "--delay 10"),
        pytest.param("xdp-one-nic", "", marks=pytest.mark.soak),
        pytest.param("bmv2", "", marks=pytest.mark.soak),
        pytest.param("openenclave", "", marks=pytest.mark.soak),
    ],
)
def test_a_newcomer_is_wired_in_and_is_there_after_a_restart(new_cluster, kind, options):
    cluster = new_cluster(kind, "--replicas", 1, *options.split())
    cluster.put("kept", "yes")
    cluster.run("members", "replace", "replica-0", "replica-12")
    assert list(cluster.wait_serving("sequenced")["replicas"]) == ["replica-12"]
    assert cluster.get("kept") == b"yes"
    cluster.down()
    cluster.up()
    assert cluster.get("kept") == b"yes"
