"""Mistakes on the command line: each gets one line, and changes nothing."""

import pytest


@pytest.mark.parametrize("command", ["get k", "put k v", "status", "bench", "dev down", "backup f"])
def test_a_missing_cluster(cluster_at, tmp_path, command):
    cluster = cluster_at(tmp_path / "absent")
    assert f"no cluster in {cluster.dir}" in cluster.fails(*command.split())
    assert not cluster.dir.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--replicas 4", "odd number"),
        ("--replicas 9", "--replicas"),
        ("--replicas 4 --max-rolled-back 1", "do not fit"),
        ("--early-acks 2", "more than the rollback bound"),
        ("--early-acks 1 --durability memory", "about disks"),
        ("--sync-schedule random", "without --early-acks"),
        ("--loss nan", "not a number"),
        ("--loss 100", "--loss"),
        ("--sequencer xdp --topology loopback", "cannot run"),
    ],
)
def test_options_that_make_no_cluster(cluster_at, tmp_path, options, cause):
    cluster = cluster_at(tmp_path / "absent")
    assert cause in cluster.fails("dev", "up", *options.split())
    assert not cluster.dir.exists()


def test_somebody_elses_files_are_left_alone(cluster_at, tmp_path):
    (tmp_path / "hosts").write_text("mine")
    assert "hosts is in the way" in cluster_at(tmp_path).fails("dev", "up")
    assert [path.name for path in tmp_path.iterdir()] == ["hosts"]


@pytest.mark.backends("software")
def test_unknown_names_list_the_known_ones(shared):
    assert "replica-2" in shared.fails("dev", "kill", "replica-0", "replica-9")
    assert "client" in shared.fails("dev", "shell", "nowhere")
    assert "--tiemout" in shared.fails("put", "--tiemout", "1")
    assert set(shared.status()["parts"].values()) == {"running"}
