"""Starting, stopping and crashing: what `dev` keeps, and what it leaves behind."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from bpf_objects import bpf_object_exists, bpf_objects_of
from e2e.cluster import BACKENDS, eventually

from stampede.dev.namespaces import load_network, namespace_of, namespace_path
from stampede.dev.options import is_privileged
from stampede.dev.processes import Process, ProcessTable


def test_data_survives_down_and_up(new_cluster, backend):
    cluster = new_cluster(backend)
    cluster.put("durable", "yes")
    path = "host-only" if backend == "none" else "sequenced"
    before = cluster.wait_serving(path)
    cluster.down()
    assert "dev up" in cluster.fails("get", "durable")
    assert "dev up" in cluster.fails("status")
    cluster.up()
    assert cluster.get("durable") == b"yes"
    after = cluster.wait_serving(path)
    assert (after["cluster_id"], after["tee"]) == (before["cluster_id"], before["tee"])
    assert after["witnessed_slot"] > 0
    assert {replica["incarnation"] for replica in after["replicas"].values()} == {2}
    assert backend == "none" or after["epoch"] > before["epoch"]


def test_the_sequencer_can_change_between_starts_and_the_size_cannot(new_cluster):
    cluster = new_cluster()
    cluster.put("kept", "yes")
    assert "Serving" in cluster.up()
    assert "dev down" in cluster.fails("dev", "up", "--sequencer", "none")
    cluster.down()
    assert "--replicas 3" in cluster.fails("dev", "up", "--replicas", 5)
    options = cluster.directory.dev_options
    options.write_text(options.read_text().replace('"disk"', '"memory"'))
    assert "--durability disk" in cluster.fails("dev", "up")
    assert "host-only" in cluster.up("--sequencer", "none", "--durability", "disk")
    assert cluster.get("kept") == b"yes"


def test_in_memory_each_start_is_a_new_cluster(new_cluster):
    cluster = new_cluster("software", "--durability", "memory", "--replicas", 5)
    cluster.put("fleeting", "yes")
    key = cluster.directory.client_key.read_text()
    assert list(cluster.dir.glob("replica-*/data/*")) == []
    cluster.down()
    assert "new keys" in cluster.up()
    assert cluster.directory.client_key.read_text() != key
    assert "not found" in cluster.fails("get", "fleeting")


def test_lost_control_plane_state_never_makes_a_new_cluster(new_cluster):
    cluster = new_cluster("software", "--replicas", 1)
    cluster.put("precious", "yes")
    cluster.down()
    aside = cluster.directory.controlplane.rename(cluster.dir / "aside")
    assert "state is missing" in cluster.fails("dev", "up")
    aside.rename(cluster.directory.controlplane)
    cluster.up()
    assert cluster.get("precious") == b"yes"


def interfaces():
    listing = subprocess.run(["ip", "-j", "link"], capture_output=True, check=True).stdout
    return {link["ifname"] for link in json.loads(listing)}


def processes_of(cluster, namespaces=()):
    """Found from the outside, without the cluster's own records."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if namespace_of(int(entry.name)) in namespaces or (entry / "cwd").samefile(cluster.dir):
                found.append((entry / "cmdline").read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.parametrize(
    ("kind", "crashed"),
    [
        ("xdp-star", ""),
        ("xdp-one-nic", "network controlplane replica-1"),
        ("software", "controlplane wire"),
        ("bmv2", "network"),
    ],
)
def test_down_leaves_nothing(new_cluster, kind, crashed, request):
    before = interfaces()
    cluster = new_cluster(kind, "--delay", 10)
    assert interfaces() == before
    nodes = load_network(cluster.directory).namespaces
    namespaces = nodes.values()
    for node in nodes:  # Held open, or the kernel would give their names to another test's.
        request.addfinalizer(namespace_path(cluster.directory, node).open().close)
    objects = bpf_objects_of(cluster.pid("sequencer"))
    assert bool(objects) == kind.startswith("xdp")
    assert all(bpf_object_exists(*each) for each in objects)
    if namespaces:
        cluster.run("dev", "shell", "switch", "sh", "-c", "sleep 100 </dev/null >/dev/null 2>&1 &")
    cluster.pause("replica-0")
    for name in crashed.split():
        ProcessTable(cluster.directory).find(name).signal(signal.SIGKILL)
    assert processes_of(cluster, namespaces)

    cluster.down()
    assert processes_of(cluster, namespaces) == []
    assert interfaces() == before
    eventually(lambda: not any(bpf_object_exists(*each) for each in objects), seconds=10)
    cluster.down()


@pytest.mark.parametrize("record", ["controlplane", "replica-1"])
def test_a_killed_dev_up_is_cleaned_up_and_can_be_run_again(cluster_at, tmp_path, record):
    cluster = cluster_at(tmp_path)
    with subprocess.Popen(cluster.argv("dev", "up"), stdout=subprocess.DEVNULL) as up:
        eventually((cluster.directory.run / f"{record}.pid").exists)
        up.kill()
    cluster.down()
    eventually(lambda: processes_of(cluster) == [], seconds=10)
    cluster.up()
    cluster.put("second", "try")


def test_a_recycled_pid_is_left_alone(new_cluster):
    cluster = new_cluster("software", "--replicas", 1)
    path = cluster.directory.run / "replica-0.pid"
    record = json.loads(path.read_text())
    cluster.kill("replica-0")
    with subprocess.Popen(["sleep", "60"]) as bystander:
        path.write_text(json.dumps(record | {"pid": bystander.pid}))
        assert "is down" in cluster.fails("dev", "pause", "replica-0")
        cluster.kill("replica-0")
        cluster.down()
        state = Process.of(bystander.pid).state()
        bystander.kill()
    assert state == "running"


def test_a_long_path_with_odd_characters(cluster_at, tmp_path):
    cluster = cluster_at(tmp_path / ("long " * 40) / "it's $(é) *")
    cluster.up()
    cluster.put("path", "long")
    assert cluster.get("path") == b"long"
    assert cluster.dir.stat().st_mode & 0o077 == 0


def test_without_privileges_it_says_so_and_uses_the_software_sequencer(cluster_at, tmp_path):
    cluster = cluster_at(tmp_path)
    if is_privileged():
        argv = cluster.argv
        cluster.argv = lambda *args: [
            "setpriv",
            "--bounding-set=-all",
            "--inh-caps=-all",
            *argv(*args),
        ]
    assert "needs root" in cluster.fails("dev", "up", *BACKENDS["xdp-star"])
    assert re.search("No privileges.*software sequencer on loopback", cluster.up())
    cluster.put("unprivileged", "yes")
    assert cluster.get("unprivileged") == b"yes"
    cluster.wait_serving("sequenced")
    assert namespace_of(cluster.pid("replica-0")) == namespace_of(os.getpid())
