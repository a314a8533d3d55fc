"""A control plane that is down, lost or out of date, and the members that change meanwhile."""

import json
import random
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from e2e.cluster import Cluster, eventually

from stampede.replicas import ask_sockets
from stampede.state import State


class Deployment:
    """Made by `init`, on a loopback /24 of its own. Each part runs from a copy of its bundle."""

    def __init__(self, path):
        self.path = path
        self.subnet = f"127.{random.randrange(1, 255)}.{random.randrange(256)}"
        self.processes = {}
        self.owner = Cluster(path / "owner")

    def cluster_file(self, replicas):
        lines = ["version = 1", "dev = true", f'group_address = "{self.subnet}.100:7000"']
        lines += ["[controlplane]", f'address = "{self.subnet}.50:7443"']
        lines += ["[[sequencer]]", 'kind = "software"']
        for id in range(replicas):
            lines += ["[[replica]]", f'address = "{self.subnet}.{id + 1}:7000"']
        (self.path / "cluster.toml").write_text("\n".join(lines))
        return self.path / "cluster.toml"

    def start(self, name):
        bundle = self.owner.dir if name == "controlplane" else self.path / name
        if not bundle.exists():
            shutil.copytree(self.owner.directory.bundle(name), bundle)
        command = Cluster(bundle).argv(name.partition("-")[0])
        self.processes[name] = subprocess.Popen(command)

    def kill(self, *names):
        for name in names:
            with self.processes.pop(name) as process:
                process.kill()

    def report(self, id):
        """From the host itself, which needs no control plane."""
        answers = ask_sockets({id: self.path / f"replica-{id}/control.sock"}, "status", 5)
        return json.loads(answers.get(id, "{}"))

    def leader(self, ids):
        return eventually(lambda: [id for id in ids if self.report(id).get("serving")])[0]

    def rejoin(self, id):
        self.start(f"replica-{id}")
        eventually(lambda: self.report(id), lambda it: it.get("view", {}).get("round"))
        eventually(lambda: not self.report(id)["suspicious"])


@pytest.fixture
def deployment(tmp_path):
    deployment = Deployment(tmp_path)
    try:
        yield deployment
    finally:
        deployment.kill(*deployment.processes)


def issued(owner):
    """Each incarnation and epoch in the audit log."""
    with State(owner.directory) as state:
        log = "\n".join(entry.text for entry in state.audit_log())
    return set(re.findall(r"replica-\d+ is incarnation \d+|epoch \d+(?= goes)", log))


def numbers(issues, noun):
    return [int(each.split()[-1]) for each in issues if noun in each]


def serving_owner(deployment):
    owner = deployment.owner
    owner.run("init", deployment.cluster_file(3))
    for name in ("controlplane", "sequencer", "replica-0", "replica-1", "replica-2"):
        deployment.start(name)
    owner.put("kept", "yes")
    return owner


def standing(owner):
    with State(owner.directory) as state:
        return state.cluster().standing


def test_an_old_backup_repeats_no_number_and_revives_nothing(deployment, tmp_path):
    first = serving_owner(deployment)
    first.run("clients", "issue", "revoked", "--full", "--out", tmp_path / "revoked")
    first.run("controlplane", "backup", tmp_path / "backup")
    in_backup = issued(first)

    # All this is after the backup. The replica that is replaced sleeps through it, with its keys.
    first.run("clients", "revoke", "revoked")
    first.run("clients", "issue", "late", "--read", "kept", "--out", tmp_path / "late")
    deployment.kill("replica-1")
    deployment.rejoin(1)
    deployment.processes["replica-0"].send_signal(signal.SIGSTOP)
    assert "not in the cluster file" in first.fails("members", "replace", "replica-0")
    first.run("reconfigure", deployment.cluster_file(4))
    assert b"hosts/replica-3" in first.run("members", "replace", "replica-0", "--wait", 0).stdout
    deployment.start("replica-3")
    eventually(lambda: b"replica-0" not in first.run("members", "list").stdout)
    first.run("keys", "rotate")
    generation = deployment.report(3)["key_generation"]
    deployment.kill("controlplane")

    def refused_packets():
        return sum(deployment.report(id)["counters"]["rejected_foreign"] for id in (1, 2))

    before = refused_packets()
    deployment.processes["replica-0"].send_signal(signal.SIGCONT)
    eventually(lambda: refused_packets() > before)
    deployment.kill("replica-0")

    victim = deployment.leader([1, 2, 3])
    deployment.kill(f"replica-{victim}")
    first.put("orphaned", "yes")

    second = deployment.owner = Cluster(tmp_path / "another machine")
    restore = ("controlplane", "restore", tmp_path / "backup")
    second.run(*restore, "--root-key", first.directory.root_key)
    for name in ("replica-0", "controlplane"):
        deployment.start(name)
    assert deployment.processes["replica-0"].wait(60) != 0
    deployment.rejoin(victim)
    assert "running: stop it" in second.fails(*restore)
    second.run("keys", "rotate")

    old, new = issued(first), issued(second) - in_backup
    for noun in ("incarnation", "epoch"):
        assert min(numbers(new, noun)) > max(numbers(old, noun))
    assert not numbers(new, "replica-0")
    assert deployment.report(victim)["key_generation"] > generation
    assert deployment.report(victim)["members"] == [1, 2, 3]
    Cluster(tmp_path / "revoked").fails("get", "--timeout", 0.5, "kept")
    assert Cluster(tmp_path / "late").get("kept") == b"yes"
    assert first.get("orphaned") == b"yes"

    # The machine that was lost comes back, and is an old copy that nobody has called one.
    deployment.kill("controlplane", "sequencer")
    deployment.owner = first
    for name in ("controlplane", "sequencer"):
        deployment.start(name)
    eventually(lambda: standing(first) == "outdated")
    assert "out of date" in first.fails("clients", "revoke", "late")
    assert issued(first) == old


def test_a_directory_that_is_copied_back_issues_nothing_unasked(deployment, tmp_path):
    owner, parts = deployment.owner, ("controlplane", "replica-0")
    home = owner.directory.controlplane
    owner.run("init", deployment.cluster_file(1))
    subprocess.run(["cp", "-a", home, tmp_path / "pristine"], check=True)
    for name in parts:
        deployment.start(name)
    owner.put("kept", "yes")
    deployment.kill(*parts)
    subprocess.run(["cp", "-a", home, tmp_path / "used"], check=True)

    for copy, reason in (("used", "has been copied"), ("pristine", "has no record of it")):
        shutil.rmtree(home)
        (tmp_path / copy).rename(home)
        before = issued(owner)
        for name in parts:
            deployment.start(name)
        eventually(lambda: str(deployment.report(0)), lambda said, reason=reason: reason in said)
        deployment.kill(*parts)
        assert issued(owner) == before


@pytest.mark.soak
def test_changes_that_a_host_holds_up_say_so_and_are_aborted(deployment, tmp_path):
    owner = serving_owner(deployment)

    owner.run("reconfigure", deployment.cluster_file(5))
    assert "waiting for replica-3, replica-4 to start" in owner.fails("members", "add", "--wait", 3)
    assert b"replica-2 (F=1, M=1)" in owner.run("members", "abort").stdout
    owner.run("reconfigure", deployment.cluster_file(6))
    with ThreadPoolExecutor() as pool:
        replacing = pool.submit(owner.fails, "members", "replace", "replica-0", "replica-5")
        eventually(lambda: b"replica-5" in owner.run("members", "list").stdout)
        owner.run("members", "abort")
        assert "was aborted" in replacing.result()
    deployment.start("replica-3")
    assert deployment.processes["replica-3"].wait(60) != 0

    (tmp_path / "image").write_text("installed nowhere")
    owner.run("upgrade", tmp_path / "image", "--wait", 0)
    owner.wait_for(lambda it: "new enclave to be installed" in str(it["waiting_for"]))
    owner.run("upgrade", "--abort")
    owner.wait_for(lambda it: not it["waiting_for"])
    assert owner.get("kept") == b"yes"


def test_a_restore_with_the_cluster_down_too_lets_no_revoked_client_in(new_cluster, tmp_path):
    cluster = new_cluster("software", "--replicas", 1)
    cluster.put("kept", "yes")
    cluster.run("clients", "issue", "revoked", "--full")
    cluster.run("controlplane", "backup", tmp_path / "backup")
    cluster.run("clients", "revoke", "revoked")
    cluster.down()

    trust = (
        "--without-cluster",
        1,
        "--measurement",
        cluster.run("members", "list").stdout.split()[-1],
    )
    cluster.run("controlplane", "restore", tmp_path / "backup", *trust)
    cluster.up()
    assert cluster.get("kept") == b"yes"
    assert b"revoked" not in cluster.run("clients", "list").stdout
    assert cluster.status()["replicas"]["replica-0"]["incarnation"] > 1 << 24
