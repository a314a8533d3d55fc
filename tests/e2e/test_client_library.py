"""The C++ library, the example in its manual, and stampede-client."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

from e2e.cluster import failure

from stampede.programs import find_program

ROOT = Path(__file__).parents[2]


def run(command, **options):
    return subprocess.run(command, capture_output=True, check=False, **options)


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


def test_workloads(new_cluster):
    cluster = new_cluster()

    def bench(*options):
        figures = cluster.bench("--keys", 200, "--warmup", 0, "--seconds", 0.2, *options)
        assert figures["errors"] == 0
        assert figures["ops"] == sum(tick["ops"] for tick in figures["timeline"])
        assert 0 < figures["p50_us"] <= figures["p99_us"] <= figures["max_us"]
        return figures

    for workload in ("a", "b", "c", "f", "write"):
        assert bench("--workload", workload, "--clients", "16")["misses"] == 0
    assert cluster.run("get", "--prefix", "--keys-only", "user").stdout.count(b"\n") == 200
    assert bench("--rate", "500")["ops"] <= 100
    for workload in ("d", "e"):
        cluster.run("del", "user000000000200")
        bench("--workload", workload, "--clients", "256", "--value-size", "9")
        assert len(cluster.get("user000000000200")) == 9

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
    code, line = failure(cluster.run("get", "--timeout", 60, "balance", check=False))
    assert code == 5
    assert "rollback" in line
