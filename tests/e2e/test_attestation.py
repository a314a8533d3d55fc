"""Real replica processes that should get no keys, against a real control plane."""

import json
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from e2e.cluster import eventually

from stampede.attestation.handshake import host_statement
from stampede.link.channel import Channel, dial, tls_context
from stampede.logs import message_of
from stampede.programs import find_enclave_image, find_program
from stampede.unix_socket import short_path

TEES = pytest.mark.backends("software", "openenclave")


class Intruder:
    """A second host that asks for replica 0's place, with its files in a directory of its own."""

    def __init__(self, cluster, home):
        self.cluster = cluster
        self.home = home
        self.program = find_program("stampede-replica")
        self.config = json.loads(cluster.directory.replica_config(0).read_text()) | {
            "listen": "127.0.0.1:0",
            "replicas": {},
            "data_dir": "data",
            "control_socket": "control.sock",
            "controlplane": f"unix:{cluster.directory.link_socket}",
            "credential": str(cluster.directory.credential(0)),
            "authority": str(cluster.directory.authority),
        }
        self.config.pop("group_address", None)

    def argv(self, **changes):
        (self.home / "replica.json").write_text(json.dumps(self.config | changes))
        return [self.program, "--config", self.home / "replica.json"]

    def last_words(self, **changes):
        """Also checks that the attempt cost the cluster nothing."""
        before = incarnations(self.cluster)
        done = subprocess.run(self.argv(**changes), capture_output=True, text=True, check=False)
        assert done.returncode == 1
        assert incarnations(self.cluster) == before
        return message_of(done.stderr.splitlines()[-1])


def incarnations(cluster):
    return [each["incarnation"] for each in cluster.wait_serving()["replicas"].values()]


@pytest.fixture
def intruder(shared, tmp_path):
    return Intruder(shared, tmp_path)


@contextmanager
def lines_to(path):
    """Gives a function that sends one line to a Unix socket, and returns the JSON answer."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rw") as stream:
        with short_path(path) as address:
            connection.connect(address)

        def ask(message):
            print(message if type(message) is str else json.dumps(message), file=stream, flush=True)
            return json.loads(stream.readline())

        yield ask


@contextmanager
def as_replica_0(directory):
    """The same, to the control plane."""
    context = tls_context(directory.credential(0), directory.authority)
    with dial(f"unix:{directory.link_socket}", directory.path, context) as channel:

        def ask(message):
            channel.send(message)
            return channel.receive()

        yield ask


def record_answer(intruder, nonce):
    """What the enclave says to `nonce`, over TCP, to one who has the control plane's TLS key."""
    recorded = {}
    directory = intruder.cluster.directory
    context = tls_context(directory.server_credential, directory.authority, server=True)

    def listen(listener):
        while not recorded:
            connection = listener.accept()[0]
            with suppress(OSError), Channel(context.wrap_socket(connection, True)) as channel:
                if channel.receive()["op"] == "attest":
                    channel.send({"nonce": nonce})
                    recorded.update(channel.receive())
                    channel.send({"provision": "01" * 200})

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=listen, args=(listener,), daemon=True).start()
        said = intruder.last_words(controlplane=f"127.0.0.1:{listener.getsockname()[1]}")
    assert "the enclave refused: the provision is not signed by this enclave's owner" in said
    return recorded


@TEES
def test_a_changed_binary_is_refused(intruder, backend):
    original = find_enclave_image() if backend == "openenclave" else intruder.program
    changed = intruder.home / "changed"
    shutil.copy(original, changed)
    changed.write_bytes(original.read_bytes().replace(b"corrupted a ring", b"corrupted a RING"))
    if backend != "openenclave":
        intruder.program = changed
    assert "the policy does not list the measurement" in intruder.last_words(
        enclave_image="changed"
    )


@pytest.mark.backends("software")
def test_a_host_cannot_claim_another_replicas_place(intruder):
    assert intruder.last_words(replica=1) == (
        "the control plane refused this replica: "
        "the host of replica-0 cannot act as another replica"
    )


@TEES
def test_a_false_control_plane_replayed_evidence_and_a_wrong_nonce_are_refused(intruder):
    directory = intruder.cluster.directory
    hello = {"op": "attest", "version": 1, "replica": 0}
    with as_replica_0(directory) as ask:
        old_nonce = ask(hello)["nonce"]
    recorded = record_answer(intruder, old_nonce)

    with as_replica_0(directory) as ask:
        ask(hello)
        assert "did not sign this answer to this challenge" in ask(recorded)["error"]

    # The enrolled host itself can sign again, but cannot change what its enclave said.
    credential = load_pem_private_key(directory.credential(0).read_bytes(), None)
    with as_replica_0(directory) as ask:
        fields = ask(hello)["nonce"], recorded["enclave_key"], recorded["evidence"]
        signature = credential.sign(host_statement(0, *map(bytes.fromhex, fields)))
        assert "wrong nonce" in ask(recorded | {"host_signature": signature.hex()})["error"]


@TEES
def test_a_real_cluster_refuses_simulated_evidence(intruder):
    cluster = intruder.cluster
    if cluster.status()["tee"] == "sgx":
        pytest.skip("this machine's evidence is real")

    def restart_control_plane(spec):
        cluster.kill("controlplane")
        cluster.directory.spec.write_text(json.dumps(spec))
        cluster.start("controlplane")

    spec = cluster.spec()
    restart_control_plane(spec | {"dev": False})
    try:
        assert "proves nothing, and only a dev cluster accepts it" in intruder.last_words()
        if spec["tee"] == "openenclave":
            assert "this machine has no SGX" in intruder.last_words(allow_simulation=False)
    finally:
        restart_control_plane(spec)


@pytest.mark.backends("software")
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"owner_key": "11" * 32}, "the enclave was started for another owner"),
        ({"replica": 7}, "cannot act as another replica"),
        ({"owner_key": "11"}, '"owner_key": expected 64 hexadecimal digits'),
        ({"listen": "here"}, "\"listen\": 'here' is not an IPv4 address and port"),
        ({"replica": -1}, '"replica": expected a replica id'),
        ({"lissen": 1}, '"lissen": no such setting'),
        ({"credential": "absent"}, "absent: No such file or directory"),
        ({"authority": "absent"}, "absent is missing, or holds no certificate"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(intruder, changes, reason):
    assert reason in intruder.last_words(**changes)


@pytest.mark.backends("software")
def test_a_credential_that_others_can_read_is_not_used(intruder):
    copy = intruder.home / "open.pem"
    shutil.copy(intruder.cluster.directory.credential(0), copy)
    copy.chmod(0o644)
    assert "is open to other users" in intruder.last_words(credential="open.pem")


@pytest.mark.backends("software")
def test_a_replica_waits_for_its_control_plane_and_says_so(intruder):
    def ask(command):
        try:
            with lines_to(intruder.home / "control.sock") as send:
                return send(command)
        except OSError:
            return {}

    argv = intruder.argv(controlplane="unix:absent.sock")
    argv[-1].write_bytes(b"\xef\xbb\xbf" + argv[-1].read_bytes() + b"\r\n")
    with subprocess.Popen(argv) as process:
        try:
            status = eventually(lambda: ask("status"), lambda s: "absent" in s.get("problem", ""))
            assert (status["role"], status["incarnation"]) == ("attesting", 0)
            assert "error" in ask("snapshot")
            assert "error" in ask("reboot")
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_replica_that_its_host_has_cloned_exits_and_says_why(new_cluster, tmp_path):
    cluster = new_cluster("software")
    cluster.put("key", "value")
    original = json.loads(cluster.directory.replica_config(0).read_text())
    with subprocess.Popen(Intruder(cluster, tmp_path).argv(replicas=original["replicas"])) as clone:
        try:
            cluster.wait_for(lambda status: status["parts"]["replica-0"] != "running")
        finally:
            clone.terminate()
    last_line = message_of(cluster.log("replica-0").splitlines()[-1])
    assert last_line.startswith("stopped: ")
    assert "incarnation" in last_line
    assert cluster.get("key") == b"value"
