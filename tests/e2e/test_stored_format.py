"""Files that an earlier build wrote are still read. docs/storage.md describes their format.

After a deliberate change, write them anew with this, from the top of the checkout:

    PYTHONPATH=tests build/venv/bin/python -m e2e.test_stored_format
"""

import json
import shutil
import struct
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from e2e.cluster import Cluster
from e2e.disks import replace_disk, store_snapshots

from stampede.keys import Keyring, WriteMark, derive_key
from stampede.state import State, read_root_key

STORED = Path(__file__).with_name("stored_cluster")
ROOT_KEY = STORED / "throwaway-root.key"
BLOCK_BYTES = 4096


def stored_cluster_id():
    return bytes.fromhex(json.loads((STORED / "cluster.json").read_text())["id"])


def test_the_stored_backup_and_disks_are_read(cluster_at, tmp_path):
    cluster = cluster_at(tmp_path / "cluster")
    cluster.run("restore", STORED / "backup", "--root-key", ROOT_KEY)
    cluster.up()
    assert cluster.get("in the snapshot") == b"first"
    cluster.down()

    with State(cluster.directory) as state:
        state.start_generation(stored_cluster_id(), WriteMark())
        for replica in [*state.hosts()] * 2:  # The stored replicas have started twice.
            state.admit(replica, bytes(32), "simulated")
    for name in cluster.replicas:
        replace_disk(cluster, name, STORED / name)
    cluster.up()
    assert cluster.counter("recovered_from_disk") == len(cluster.replicas)
    assert cluster.get("in the snapshot") == b"first"
    assert cluster.get("in the log") == b"second"
    assert cluster.get("after a restart") == b"third"
    cluster.fails("get", "deleted")


def payloads(content, disk_key):
    """A reader written from the documentation."""
    assert content[:12] == b"STMPSEAL\0\0\0\1"
    cipher = AESGCM(derive_key(disk_key, "file", content[:36]))
    offset = 36
    while offset < len(content):
        size, tag = struct.unpack_from(">I16s", content, offset)
        sealed = content[offset + 20 : offset + size]
        plain = cipher.decrypt(struct.pack(">4xQ", offset), sealed + tag, struct.pack(">I", size))
        yield plain[5:][: int.from_bytes(plain[1:5])]
        offset += size


def test_the_files_are_as_documented():
    disk_key = Keyring(read_root_key(ROOT_KEY), stored_cluster_id()).disk_key(0, 1).key
    streams = {}
    for file in sorted((STORED / "replica-0").iterdir()):
        header, *rest = payloads(file.read_bytes(), disk_key)
        kind, own_id, *_ = struct.unpack(">BQ Q16sQ Q16sQ", header)
        assert file.name == f"{own_id:016x}.sealed"
        streams[kind] = streams.get(kind, b"") + b"".join(rest)
    assert b"second" in streams[1]
    assert b"first" in streams[2]


def write_stored_cluster(cluster):
    cluster.put("in the snapshot", "first")
    cluster.put("deleted", "soon")
    cluster.run("backup", STORED / "backup")
    store_snapshots(cluster)
    cluster.put("in the log", "second")
    cluster.run("del", "deleted")
    cluster.down()
    cluster.up()
    cluster.put("after a restart", "third")
    cluster.converged()
    cluster.down()

    shutil.copy(cluster.directory.root_key, ROOT_KEY)
    with State(cluster.directory) as state:
        (STORED / "cluster.json").write_text(json.dumps({"id": state.cluster().id.hex()}) + "\n")
    for name in cluster.replicas:
        (STORED / name).mkdir()
        for file in cluster.data_dir(name).iterdir():
            content = file.read_bytes()
            while content.endswith(bytes(BLOCK_BYTES)):
                content = content[:-BLOCK_BYTES]
            (STORED / name / file.name).write_bytes(content)


if __name__ == "__main__":
    shutil.rmtree(STORED, ignore_errors=True)
    STORED.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        source = Cluster(Path(scratch))
        source.up()
        try:
            write_stored_cluster(source)
        finally:
            source.down()
