"""`stampede backup` and `restore`."""

import shutil

import pytest
from e2e.disks import copy_disk, replace_disk, settle, store_snapshots, stored_bytes
from e2e.ledger import Ledger

from stampede import backup
from stampede.errors import StampedeError
from stampede.state import State

LARGE = bytes(range(256)) * 6000


def test_a_restore_goes_back_to_the_backup_and_fences_the_old_cluster(new_cluster, tmp_path):
    cluster = new_cluster()
    ledger = Ledger(cluster)
    file = tmp_path / "backup"
    cluster.put("large", LARGE)
    with ledger.writing():
        ledger.expect_more()
        before = dict(ledger.acknowledged)
        cluster.run("backup", file)
    assert b"ledger" not in file.read_bytes()
    assert file.stat().st_mode & 0o077 == 0
    cluster.put("later", "given up")
    old_disk = copy_disk(cluster, "replica-0", tmp_path / "old-disk")
    old_key = cluster.directory.client_key.read_bytes()

    cluster.run("restore", file)
    assert before.items() <= ledger.read().items()
    assert cluster.get("large") == LARGE
    cluster.fails("get", "later")
    (kept,) = cluster.data_dir("replica-0").glob("replaced-*")
    assert stored_bytes(kept)

    cluster.put("new", "generation")
    cluster.kill(*cluster.replicas)
    replace_disk(cluster, "replica-0", old_disk)
    cluster.start(*cluster.replicas)
    assert settle(cluster)["replicas"]["replica-0"]["counters"]["recovered_empty"] == 1
    assert cluster.get("new") == b"generation"
    cluster.fails("get", "later")

    cluster.directory.client_key.write_bytes(old_key)
    cluster.fails("put", "--timeout", 0.5, "old", "client")


def test_a_backup_and_the_root_key_outlive_every_disk(new_cluster, cluster_at, tmp_path):
    cluster = new_cluster()
    ledger = Ledger(cluster)
    file, root_key = tmp_path / "backup", tmp_path / "root.key"
    ledger.write()
    cluster.run("backup", file)
    shutil.copy(cluster.directory.root_key, root_key)

    cluster.down()
    for name in cluster.replicas:
        shutil.rmtree(cluster.data_dir(name))
    assert "restore" in cluster.fails("dev", "up")
    assert "rollback" in cluster.fails("get", "any")
    cluster.run("restore", file)
    ledger.check()

    cluster.down()
    shutil.rmtree(cluster.dir)
    heir = cluster_at(tmp_path / "elsewhere")
    assert "--root-key" in heir.fails("restore", file)
    heir.run("restore", file, "--root-key", root_key, "--replicas", 1)
    heir.up()
    assert ledger.read(heir) == ledger.acknowledged


def test_hosts_cannot_pass_off_an_old_snapshot(new_cluster, tmp_path, monkeypatch):
    cluster = new_cluster()
    cluster.put("early", "yes")
    store_snapshots(cluster)
    stale = backup.poll(cluster.directory, range(3))
    cluster.put("late", "yes")
    # They report the past, and store no new snapshot.
    monkeypatch.setattr(backup, "poll", lambda *_: stale)
    monkeypatch.setattr(backup, "_store_snapshot", lambda *_: None)
    with State(cluster.directory) as state, pytest.raises(StampedeError, match="older snapshot"):
        backup.take_backup(cluster.directory, state, range(3), tmp_path / "backup")


def test_a_bad_backup_is_refused_and_changes_nothing(new_cluster, tmp_path):
    cluster = new_cluster()
    empty, file, bad = tmp_path / "empty", tmp_path / "backup", tmp_path / "bad"
    cluster.run("backup", empty)
    cluster.put("large", LARGE)
    cluster.run("backup", file)
    assert b"intact" in cluster.run("backup", "--verify", file).stdout
    assert "exists" in cluster.fails("backup", file)
    assert "No such file" in cluster.fails("restore", bad)
    assert "other settings" in cluster.fails("restore", file, "--protocol", "raft")

    good = file.read_bytes()
    pids = [cluster.pid(name) for name in cluster.replicas]
    for content, cause in (
        (b"", "not a Stampede backup"),
        (good[: 1 << 20], "cut short"),
        (good[:-1] + bytes([good[-1] ^ 1]), "damaged"),
        (good + b"\0", "damaged"),
        (good[:20] + bytes(8) + good[28:], "another root key"),
    ):
        bad.write_bytes(content)
        assert cause in cluster.fails("restore", bad)
    assert [cluster.pid(name) for name in cluster.replicas] == pids
    assert cluster.get("large") == LARGE

    cluster.run("restore", empty)
    cluster.fails("get", "large")
    cluster.put("still", "writable")
