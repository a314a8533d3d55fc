"""The examples are built against the installed library, and run simulated and for real."""

import re
import subprocess
from pathlib import Path

import pytest
from e2e import faults
from e2e.disks import settle
from e2e.test_faults import suffer
from e2e.test_install import run

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    prefix, build = tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("examples")
    run("cmake", "--install", ROOT / "build", "--component", "development", "--prefix", prefix)
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-19"]
    run("cmake", "-GNinja", "-S", ROOT / "examples", "-B", build, *settings)
    run("ninja", "-C", build)
    return build


def simulate(built, example, protocol, seeds):
    output = run(built / example / "stampede-sim", "--protocol", protocol, "--seeds", str(seeds))
    assert f"{seeds} simulated runs passed, 0 failed" in output
    return {name: int(count) for name, count in re.findall(r"(\w+) +(\d+)\b", output)}


def test_the_ledger_is_short():
    lines = [(ROOT / "examples/ledger" / name).read_text() for name in ("ledger.cc", "transfer.h")]
    assert sum(text.count("\n") for text in lines) < 100


def test_the_ledger_is_undone_and_restored_in_the_simulator(built):
    counts = simulate(built, "ledger", "ordered", 60)
    assert counts["entries_undone"] > 0
    assert counts["snapshots_received"] > 0
    simulate(built, "ledger", "raft", 20)
    command = [built / "ledger/stampede-sim", "--protocol", "abd"]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "cannot replicate the program's service" in refused.stderr


@pytest.mark.backends("software", "openenclave")
def test_the_ledger_survives_a_deposed_leader_and_a_restart(
    built, new_cluster, backend, monkeypatch
):
    monkeypatch.setenv("STAMPEDE_BIN", str(built / "ledger"))
    cluster = new_cluster(backend)

    def teller(*words):
        config = cluster.directory.client_config
        return run(*cluster.command("client", built / "teller", config, *words)).strip()

    assert teller("bank", "ada", 100) == "done"
    with faults.paused(cluster, deposed := cluster.leader()):
        cluster.wait_for(lambda status: status["leader"] not in (None, deposed))
        assert teller("ada", "grace", 30) == "done"
        assert teller("ada", "grace", 71) == "refused"
    settle(cluster)
    with faults.killed(cluster, *cluster.replicas):
        pass
    settle(cluster)
    assert [teller(name) for name in ("ada", "grace", "bank")] == ["70", "30", "-100"]


def test_primary_backup_holds_in_the_simulator(built):
    counts = simulate(built, "primary-backup", "primary-backup", 60)
    assert counts["rollbacks"] > 0
    assert counts["clones"] > 0


def test_primary_backup_serves_a_linearizable_history(built, new_cluster, monkeypatch, tmp_path):
    monkeypatch.setenv("STAMPEDE_BIN", str(built / "primary-backup"))
    cluster = new_cluster("software", "--protocol", "primary-backup")
    suffer(cluster, tmp_path, [faults.leader_killed])
