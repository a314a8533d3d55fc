"""`init` and `reconfigure`, and what a deployed cluster's link lets each caller do."""

import shutil
import socket
import ssl
from contextlib import ExitStack

import pytest
from e2e.cluster import Cluster, eventually, why_unavailable
from e2e.deployment import Deployment

from stampede import replicas
from stampede.link.channel import dial, tls_context
from stampede.link.operator import call
from stampede.programs import find_enclave_image
from stampede.spec import split_address

COMMAND = {"op": "command", "version": 1, "name": "progress", "arguments": {}}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("deployed")) as deployment:
        deployment.up()
        deployment.put("kept", "yes")
        yield deployment


def files_in(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def say(deployment, context, message):
    with dial(deployment.address, deployment.dir, context) as channel:
        channel.send(message)
        return channel.receive()


def as_host(deployment, name):
    return tls_context(deployment.home / name / "host.pem", deployment.directory.authority)


def test_init_changes_nothing_after_a_mistake_and_replaces_nothing(tmp_path):
    new = Deployment(tmp_path)
    assert "dev cluster" in new.run("init", "--check", new.file).stdout.decode()
    new.edit("kind", "knd")
    assert f"{new.file}:7: sequencer.knd: " in new.fails("init", new.file)
    assert not new.dir.exists()
    new.edit("knd", "kind")
    new.run("init", new.file)
    before = files_in(new.dir)
    assert "replaces nothing" in new.fails("init", new.file)
    assert "in the way" in new.fails("dev", "up")
    assert "did not make" in new.fails("dev", "down")
    new.edit("dev = true", 'dev = true\ndurability = "memory"')
    assert "fixed as disk" in new.fails("reconfigure", new.file)
    assert files_in(new.dir) == before
    assert "not a replica's bundle" in Cluster(new.directory.bundle("sequencer")).fails("replica")
    assert "control plane's bundle" in Cluster(new.directory.client).fails("controlplane")


def test_both_ends_need_a_certificate_of_this_cluster(deployed, tmp_path):
    directory, other = deployed.directory, Deployment(tmp_path)
    other.run("init", other.file)
    assert "result" in say(
        deployed, tls_context(directory.operator_credential, directory.authority), COMMAND
    )
    for stranger in (
        ssl.create_default_context(cafile=directory.authority),
        tls_context(other.directory.operator_credential, directory.authority),
    ):
        with pytest.raises(OSError):
            say(deployed, stranger, COMMAND)
    with pytest.raises(ssl.SSLCertVerificationError):
        say(
            deployed, tls_context(directory.operator_credential, other.directory.authority), COMMAND
        )

    with other:
        config = other.directory.replica_config(0)
        config.write_text(config.read_text().replace(other.address, deployed.address))
        other.start("replica-0")
        eventually(lambda: "certificate verify failed" in other.log("replica-0"))


def test_a_host_can_do_only_what_its_role_allows(deployed):
    attest = {"op": "attest", "version": 1, "replica": 1}
    for name, message, refusal in (
        ("replica-0", COMMAND, "does not allow"),
        ("replica-0", attest, "cannot act as another"),
        ("replica-0", {"op": "link", "version": 2}, "differ in version"),
        ("sequencer", COMMAND, "does not allow"),
        ("sequencer", attest, "does not allow"),
    ):
        assert refusal in say(deployed, as_host(deployed, name), message)["error"]
    with pytest.raises(OSError):
        say(deployed, as_host(deployed, "replica-0"), "x" * (1 << 22))
    assert "does not allow" in deployed.run("audit").stdout.decode()


def test_idle_strangers_do_not_keep_a_replica_from_restarting(deployed):
    before = deployed.settled().reports[2]
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(socket.create_connection(split_address(deployed.address)))
        replicas.ask(deployed.directory, [2], "restart", 10)
        after = eventually(
            lambda: deployed.settled().reports[2], lambda it: it.incarnation > before.incarnation
        )
    assert after.whole["pid"] == before.whole["pid"]


def test_a_replica_moves_and_a_sequencer_is_exchanged(deployed):
    deployed.edit(f"{deployed.subnet}.2:", f"{deployed.subnet}.22:")
    deployed.edit('kind = "software"', 'name = "sequencer-b"\nkind = "software"')
    said = deployed.run("reconfigure", deployed.file).stdout.decode()
    assert "replica-1/*.json" in said and "sequencer-b to its host" in said
    assert "replica-0" not in said
    eventually(lambda: "not enrolled" in deployed.log("sequencer"))
    deployed.kill("sequencer", "replica-1")
    for file in deployed.directory.bundle("replica-1").glob("*.json"):
        shutil.copy(file, deployed.home / "replica-1")
    deployed.start("sequencer-b", "replica-1")
    eventually(lambda: call(deployed.directory, "progress")["sequencer"] == "sequencer-b")
    deployed.settled()
    deployed.kill("replica-0")
    assert deployed.get("kept") == b"yes"
    deployed.start("replica-0")


def test_the_control_plane_comes_back_on_an_empty_machine(deployed):
    deployed.settled()
    backup, root_key = deployed.home / "state.backup", deployed.home / "root.key"
    deployed.run("controlplane", "backup", backup)
    deployed.file.write_text(
        f"{deployed.file.read_text()}[attestation]\nmin_security_version = 7\n"
    )
    deployed.run("reconfigure", deployed.file)
    deployed.await_memo()
    deployed.kill("controlplane")
    deployed.directory.root_key.rename(root_key)
    shutil.rmtree(deployed.dir)
    deployed.run("controlplane", "restore", backup, "--root-key", root_key)
    assert deployed.spec()["attestation"]["min_security_version"] == 1
    deployed.start("controlplane")
    deployed.settled()
    eventually(lambda: call(deployed.directory, "progress")["standing"] == "current")
    assert deployed.spec()["attestation"]["min_security_version"] == 7
    deployed.run("keys", "rotate")
    deployed.run("clients", "export", "owner", "--out", deployed.directory.client)
    assert deployed.get("kept") == b"yes"


def test_a_restored_control_plane_takes_a_file_that_lacks_its_members(tmp_path):
    with Deployment(tmp_path, replicas=1) as new:
        new.run("init", new.file)
        new.edit("[[replica]]", "[[replica]]\nid = 5")
        assert "lacks replica-0" in new.fails("reconfigure", new.file)
        new.run("controlplane", "restore")
        new.run("reconfigure", new.file)
        assert new.replicas == ["replica-5"]


def test_a_backup_comes_over_the_link_and_founds_a_cluster_of_another_size(deployed, tmp_path):
    large = bytes(range(256)) * 4096
    deployed.put("large", large)
    deployed.run("backup", tmp_path / "backup")
    assert "--from-backup" in deployed.fails("restore", tmp_path / "backup")
    with Deployment(tmp_path, replicas=1) as new:
        source = ("--from-backup", tmp_path / "backup", "--root-key", deployed.directory.root_key)
        new.edit("[[replica]]", '[[replica]]\ndata = "elsewhere"')
        assert "would not look" in new.fails("init", new.file, *source)
        new.edit('data = "elsewhere"', "")
        new.up(*source)
        assert (new.get("kept"), new.get("large")) == (b"yes", large)


@pytest.mark.soak
@pytest.mark.skipif(bool(why_unavailable("openenclave")), reason="it needs Open Enclave")
def test_a_signed_enclave_of_the_owners_runs_and_restarts(tmp_path):
    image = tmp_path / "own.signed"
    with Deployment(tmp_path, replicas=1) as new:
        new.edit("dev = true", f'dev = true\ntee = "openenclave"\nenclave_image = "{image}"')
        assert "put it on this machine too" in new.fails("init", new.file)
        shutil.copy(find_enclave_image(), image)
        new.up()
        new.put("kept", "yes")
        replicas.ask(new.directory, [0], "restart", 10)
        eventually(lambda: new.settled().reports[0].incarnation == 2)
        assert new.get("kept") == b"yes"
