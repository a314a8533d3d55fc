"""The command lines of put, get and del, and a client's files."""

import hashlib
import json
import os
import shutil
import socket
import subprocess

import pytest
from e2e.cluster import STAMPEDE, Cluster, failure

KEY = bytes(range(32))


@pytest.mark.backends("software")
def test_operands_stay_as_they_were_typed(shared):
    shared.run("put", "--hex", "00ff", stdin=bytes(range(256)))
    assert shared.run("get", "--hex", "00ff").stdout == bytes(range(256))
    for key, value in [("p/1", "[a,b]"), ("p/2", ""), ("get", "put"), ("-x", "v"), ("h", "-h")]:
        shared.run("put", key, value, "--timeout=30")
        assert shared.run("get", "--", key).stdout == value.encode()
    shared.run("put", "q", "--", "--help")
    assert shared.get("q") == b"--help"
    assert shared.run("get", "--prefix", "p/").stdout == b"p/1\n[a,b]\np/2\n\n"
    shared.run("del", "--prefix", "p/")
    assert shared.run("get", "--prefix", "--keys-only", "").stdout == b"\0\xff\n-x\nget\nh\nq\n"
    assert shared.run("get", "--key-fd", 0, stdin=b"get").stdout == b"put"
    assert failure(shared.run("get", "p/1", check=False)) == (1, "stampede: key not found")


@pytest.mark.backends("xdp-star")
def test_a_get_needs_no_python_and_enters_no_other_network(new_cluster, backend, tmp_path):
    cluster = new_cluster(backend)
    cluster.put("colour", "blue")
    alone = shutil.copy(STAMPEDE, tmp_path)
    environment = os.environ | {"STAMPEDE_DIR": str(cluster.dir)}
    assert subprocess.check_output([alone, "get", "colour"], env=environment) == b"blue"
    done = subprocess.run([alone, "status"], env=environment, capture_output=True, check=False)
    assert f"cannot run {alone}-control" in failure(done)[1]

    cluster.pause(*cluster.replicas)
    command = [alone, "put", "--timeout", "0.1", "colour", "red"]
    assert (
        failure(subprocess.run(command, env=environment, capture_output=True, check=False))[0] == 3
    )
    cluster.resume(*cluster.replicas)

    record = json.loads(cluster.directory.client_network.read_text())
    record["started"] += 1  # As if its pid had gone to another process.
    cluster.directory.client_network.write_text(json.dumps(record))
    assert failure(cluster.run("get", "colour", check=False))[0] == 1
    cluster.down()
    assert "is down" in cluster.fails("get", "colour")


def test_an_undecided_write_says_so_when_nothing_can_say_why(tmp_path):
    done = Cluster(tmp_path).run("explain", 4, "it is undecided", check=False)
    assert failure(done) == (4, "stampede: it is undecided")


def test_the_help_names_them(tmp_path):
    cluster = Cluster(tmp_path)
    listed = cluster.run("--help").stdout.decode()
    assert "explain" not in listed
    for verb in ("put", "get", "del"):
        assert f"\n  {verb} " in listed
        assert f"{verb} KEY" in cluster.run(verb, "-h").stdout.decode()


@pytest.fixture
def silent(tmp_path):
    """Runs the command on a cluster whose only replica never answers."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as replica:
        replica.bind(("127.0.0.1", 0))
        config = {
            "version": 1,
            "cluster_id": "test",
            "group": 1,
            "client": 1,
            "key_file": "client.key",
            "key_sha256": hashlib.sha256(KEY).hexdigest(),
            "replicas": [{"id": 0, "address": f"127.0.0.1:{replica.getsockname()[1]}"}],
        }
        (tmp_path / "client.key").touch(0o600)
        (tmp_path / "client.key").write_text(f"\ufeff{KEY.hex()}\r\n", encoding="utf-8")

        def client(verb, *arguments, stdin=b"", **changes):
            path = tmp_path / "client.json"
            path.write_text(json.dumps(config | changes), encoding="utf-8-sig")
            cluster = Cluster(tmp_path)
            return failure(
                cluster.run(verb, "--timeout", 0.05, *arguments, stdin=stdin, check=False)
            )

        yield client


@pytest.mark.parametrize("command", [("get", "k"), ("put", "k", "v"), ("bench",)])
def test_silence_is_one_line_and_no_effect(silent, command):
    code, line = silent(*command)
    assert code == 3
    assert "no replica answered" in line


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("put", "k"), "too large"),
        (("get",), "key is missing"),
        (("get", "k" * 70_000), "64 KiB"),
        (("get", "--hex", "xyz"), "hexadecimal"),
        (("get", "a", "b"), "too many"),
        (("del", "-hot"), "no such option: -hot"),
        (("put", "k", "--tie\nmout"), "no such option"),
        (("get", "--keys-only", "k"), "--prefix"),
        (("del", "--prefix", ""), "every key"),
        (("bench", "--workload", "g"), "--workload"),
        (("bench", "--rate", "nan"), "--rate"),
        (("bench", "--clients", "0"), "--clients"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(silent, command, cause):
    code, line = silent(*command, stdin=bytes((3 << 19) + 1))
    assert code == 2
    assert cause in line


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key_sha256": "00"}, "wrong key"),
        ({"key_file": "missing"}, "cannot read"),
        ({"version": 2}, "version"),
        ({"group": -1}, "group"),
        ({"cluster_id": "../x"}, "cluster_id"),
        ({"replicas": []}, "replicas"),
        ({"replicas": [{"id": 0}]}, "address"),
        ({"state_dir": "client.key"}, "cannot open"),
    ],
)
def test_bad_configuration(silent, changes, cause):
    code, line = silent("get", "k", **changes)
    assert code == 2
    assert cause in line


def test_a_key_that_others_can_read_is_refused(silent, tmp_path):
    (tmp_path / "client.key").chmod(0o644)
    assert "chmod 600" in silent("get", "k")[1]
