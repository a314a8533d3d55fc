"""What the control plane must never forget: the root key, and the numbers that only rise.

Each change is on disk before its method returns, so a number is never issued twice, whenever the
process is killed. A `State` belongs to one thread; several may be open on one directory.
"""

import re
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import sync_directory, write_file
from stampede.keys import KEY_BYTES, Keyring, WriteMark
from stampede.spec import Replication

FORMAT_VERSION = 1
LAST_EPOCH = 2**32 - 1
CLUSTER_ID_BYTES = 16
_ROOT_KEY_TAG = f"stampede-root-key-{FORMAT_VERSION}"

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE cluster (
    id BLOB NOT NULL,
    generation INTEGER NOT NULL,
    opened INTEGER NOT NULL,
    first_slot INTEGER NOT NULL,
    first_digest BLOB NOT NULL,
    witness_slot INTEGER NOT NULL,
    witness_digest BLOB NOT NULL,
    epoch INTEGER NOT NULL,
    sequencer TEXT,
    replication BLOB NOT NULL
) STRICT;
CREATE TABLE replicas (
    id INTEGER PRIMARY KEY,
    host_key BLOB NOT NULL,
    starts INTEGER NOT NULL
) STRICT;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Cluster:
    id: bytes  # All keys derive from it.
    generation: int  # 1, and one more for each restore.
    opened: bool  # Clients have been let in, so it may hold data.
    first: WriteMark  # The log that the first view starts from.
    witness: WriteMark  # The newest commit that an enclave has proved.
    epoch: int  # The last that was issued...
    sequencer: str | None  # ...and to whom.
    replication: Replication  # Kept here so that no edit of a file can change a quorum.


@dataclass(frozen=True)
class Admission:
    """What one start of an enclave is told."""

    cluster: Cluster
    incarnations: Mapping[int, int]
    first_view: WriteMark | None


def read_root_key(path: Path) -> bytes:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    match = re.fullmatch(rf"\s*{_ROOT_KEY_TAG}\s+([0-9a-fA-F]{{{2 * KEY_BYTES}}})\s*", text)
    if not match:
        raise StampedeError(
            f"{path} is not a root key: expected `{_ROOT_KEY_TAG}` and {2 * KEY_BYTES} hex digits"
        )
    return bytes.fromhex(match[1])


def new_cluster_id() -> bytes:
    return secrets.token_bytes(CLUSTER_ID_BYTES)


class State:
    def __init__(self, directory: ClusterDirectory) -> None:
        self._path = directory.state
        if not self._path.exists():
            raise StampedeError(f"the control plane's state is missing: no {self._path}")
        self.root_key = read_root_key(directory.root_key)
        self._db = sqlite3.connect(self._path, isolation_level=None, timeout=30)
        with self._explained():
            self._db.execute("PRAGMA synchronous = FULL")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version != FORMAT_VERSION:
            self._db.close()
            raise StampedeError(f"{self._path} has format {version}, not {FORMAT_VERSION}")

    @classmethod
    def create(
        cls,
        directory: ClusterDirectory,
        replication: Replication,
        hosts: Mapping[int, bytes],
        root_key: bytes | None = None,
    ) -> None:
        """Makes a new cluster, with `hosts` enrolled by their public keys."""
        directory.controlplane.mkdir(mode=0o700)
        root_key = root_key or secrets.token_bytes(KEY_BYTES)
        write_file(directory.root_key, f"{_ROOT_KEY_TAG} {root_key.hex()}\n".encode())
        draft = directory.state.with_suffix(".new")
        draft.touch(mode=0o600)
        db = sqlite3.connect(draft)
        db.executescript(_SCHEMA)
        with db:
            db.execute(
                "INSERT INTO cluster VALUES (?1, 1, 0, 0, ?2, 0, ?2, 0, NULL, ?3)",
                (new_cluster_id(), WriteMark().digest, msgspec.json.encode(replication)),
            )
            db.executemany("INSERT INTO replicas VALUES (?, ?, 0)", hosts.items())
        db.close()
        draft.rename(directory.state)
        sync_directory(directory.controlplane)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def cluster(self) -> Cluster:
        with self._explained():
            row = self._db.execute("SELECT * FROM cluster").fetchone()
        first, witness = WriteMark(*row[3:5]), WriteMark(*row[5:7])
        replication = msgspec.json.decode(row[9], type=Replication)
        return Cluster(row[0], row[1], bool(row[2]), first, witness, row[7], row[8], replication)

    def keyring(self) -> Keyring:
        return Keyring(self.root_key, self.cluster().id)

    def hosts(self) -> dict[int, bytes]:
        with self._explained():
            return dict(self._db.execute("SELECT id, host_key FROM replicas"))

    def admit(self, replica: int) -> Admission:
        """Issues the next incarnation of `replica`. Only its first is given the first view."""
        with self._transaction():
            self._db.execute("UPDATE replicas SET starts = starts + 1 WHERE id = ?", (replica,))
            table = dict(self._db.execute("SELECT id, max(starts, 1) FROM replicas ORDER BY id"))
            cluster = self.cluster()
        return Admission(cluster, table, cluster.first if table[replica] == 1 else None)

    def issue_epoch(self, sequencer: str) -> int:
        with self._transaction():
            epoch = self.cluster().epoch + 1
            if epoch > LAST_EPOCH:
                raise StampedeError("every epoch has been used")
            self._db.execute("UPDATE cluster SET epoch = ?, sequencer = ?", (epoch, sequencer))
        return epoch

    def raise_witness(self, cluster_id: bytes, mark: WriteMark) -> None:
        with self._transaction():
            self._db.execute(
                "UPDATE cluster SET witness_slot = ?1, witness_digest = ?2"
                " WHERE witness_slot < ?1 AND id = ?3",
                (mark.slot, mark.digest, cluster_id),
            )

    def open_to_clients(self) -> None:
        with self._transaction():
            self._db.execute("UPDATE cluster SET opened = 1")

    def start_generation(self, cluster_id: bytes, first: WriteMark) -> None:
        """Fences the cluster: none of its keys works in its successor, which starts at `first`.

        Incarnations start again, since only incarnation 1 installs a first view. That repeats no
        key, because every key derives from the cluster's id.
        """
        with self._transaction():
            self._db.execute("UPDATE replicas SET starts = 0")
            self._db.execute(
                "UPDATE cluster SET id = ?1, generation = generation + 1, opened = 1,"
                " first_slot = ?2, first_digest = ?3, witness_slot = ?2, witness_digest = ?3,"
                " sequencer = NULL",
                (cluster_id, first.slot, first.digest),
            )

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StampedeError(f"cannot use {self._path}: {error}") from None
