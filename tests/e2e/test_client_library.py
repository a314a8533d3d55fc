"""The C++ library, the example in its manual, and stampede-client."""

import hashlib
import json
import os
import pty
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from stampede.programs import find_program

ROOT = Path(__file__).parents[2]
KEY = bytes(range(32))


def run(command, stdin=b"", **options):
    return subprocess.run(command, input=stdin, capture_output=True, check=False, **options)


def failure(result):
    """The exit code and the one line."""
    assert result.stdout == b""
    (line,) = result.stderr.decode().splitlines()
    return result.returncode, line


def test_library_and_example(new_cluster):
    cluster = new_cluster()
    config = str(cluster.dir / "client.json")
    tests = run(
        cluster.command("client", str(find_program("test-client-live"))),
        env=os.environ | {"STAMPEDE_CLIENT_CONFIG": config},
    )
    assert tests.returncode == 0, tests.stdout.decode()

    example = run(cluster.command("client", str(find_program("stampede-client-example")), config))
    assert example.stdout == b"fruit/apple is golden\nfruit/lime is green\n"
    assert (ROOT / "host/client/example.cc").read_text() in (ROOT / "docs/client.md").read_text()


def test_commands_and_workloads(new_cluster):
    cluster = new_cluster()

    def client(*arguments, stdin=b""):
        result = run(cluster.client_command(*arguments), stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout

    client("put", "--hex", "00ff", stdin=bytes(range(256)))
    assert client("get", "--hex", "00ff") == bytes(range(256))
    for key, value in [("p/1", "[a,b]"), ("p/2", ""), ("q", "--help"), ("get", "put")]:
        client("put", "--", key, value)
        assert client("get", key) == value.encode()
    assert client("get", "--prefix", "p/") == b"p/1\n[a,b]\np/2\n\n"
    client("del", "--prefix", "p/")
    assert client("get", "--prefix", "--keys-only", "") == b"\0\xff\nget\nq\n"
    assert failure(run(cluster.client_command("get", "p/1"))) == (1, "stampede: key not found")

    def bench(*options):
        command = ("--timeout", "60", "bench", "--json", "--keys", "200", "--warmup", "0")
        figures = json.loads(client(*command, "--seconds", "0.2", *options))
        assert figures["errors"] == 0
        assert figures["ops"] == sum(tick["ops"] for tick in figures["timeline"])
        assert 0 < figures["p50_us"] <= figures["p99_us"] <= figures["max_us"]
        return figures

    for workload in ("a", "b", "c", "f", "write"):
        assert bench("--workload", workload, "--clients", "16")["misses"] == 0
    assert client("get", "--prefix", "--keys-only", "user").count(b"\n") == 200
    assert bench("--rate", "500")["ops"] <= 100
    for workload in ("d", "e"):
        client("del", "user000000000200")
        bench("--workload", workload, "--clients", "256", "--value-size", "9")
        assert len(client("get", "user000000000200")) == 9

    screen, terminal = pty.openpty()
    command = cluster.client_command("bench", "--keys", "1", "--seconds", "0.1", "--warmup", "0")
    summary = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True).stdout
    assert b"throughput" in summary
    assert b"ops/s" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_a_later_process_notices_a_rollback_that_the_control_plane_missed(new_cluster, tmp_path):
    cluster = new_cluster("none")
    cluster.kill("controlplane")
    cluster.put("balance", "100")
    cluster.converged()
    cluster.pause(*cluster.replicas)
    disks = {name: cluster.data_dir(name) for name in cluster.replicas}
    for name, disk in disks.items():
        shutil.copytree(disk, tmp_path / "old" / name)
    cluster.resume(*cluster.replicas)
    cluster.put("balance", "0")

    cluster.kill(*cluster.replicas)
    for name, disk in disks.items():
        shutil.rmtree(disk)
        shutil.copytree(tmp_path / "old" / name, disk)
    cluster.start("controlplane", *cluster.replicas)
    cluster.wait_serving()
    code, line = failure(run(cluster.client_command("--timeout", "60", "get", "balance")))
    assert code == 5
    assert "rollback" in line


@pytest.fixture
def silent(tmp_path):
    """Runs stampede-client on a cluster whose only replica never answers."""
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

        def client(*arguments, stdin=b"", **changes):
            path = tmp_path / "client.json"
            path.write_text(json.dumps(config | changes), encoding="utf-8-sig")
            command = [find_program("stampede-client"), "--config", path, "--timeout", "0.05"]
            return failure(run([*command, *arguments], stdin))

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
