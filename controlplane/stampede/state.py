"""What the control plane must never forget: the root key, decisions, and numbers that only rise.

Each change is on disk before its method returns, so a number is never issued twice, whenever the
process is killed. A `State` belongs to one thread; several may be open on one directory.
"""

import re
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from stampede import audit
from stampede.decisions import (
    FOUNDING_ROSTER,
    OWNER_CLIENT,
    OWNER_NAME,
    Client,
    Decisions,
    Keys,
    Member,
    Roster,
    Start,
)
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.files import sync_directory, write_file
from stampede.keys import KEY_BYTES, Keyring, WriteMark
from stampede.spec import Replication

FORMAT_VERSION = 1
CLUSTER_ID_BYTES = 16
# Incarnations and epochs are issued while the cluster is down too, so the memo cannot hold them in
# advance. They carry the era above this many bits instead, and each restore opens a new era.
ERA_SHIFT = 24
LAST_ERA = 2 ** (32 - ERA_SHIFT) - 1
_ROOT_KEY_TAG = f"stampede-root-key-{FORMAT_VERSION}"

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE documents (name TEXT PRIMARY KEY, json BLOB NOT NULL) STRICT;
CREATE TABLE starts (
    replica INTEGER PRIMARY KEY,
    incarnation INTEGER NOT NULL,
    measurement BLOB NOT NULL
) STRICT;
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    topic TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_topic ON audit (topic);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

Standing = Literal["current", "restored", "blind", "outdated"]
HINDRANCES: dict[Standing, str] = {
    "restored": "the control plane was restored, and issues nothing until it has read the "
    "cluster's memo; if the cluster is down too, see `controlplane restore --help`",
    "blind": "the control plane was restored without the cluster, and lets no client in until it "
    "has read the cluster's memo",
    "outdated": "the control plane's state is out of date: another control plane has taken over, "
    "or this is an old copy; to take over from here, stop it and run `controlplane restore`",
}


@dataclass(frozen=True)
class Cluster:
    id: bytes  # All keys derive from it.
    replication: Replication  # As founded. Kept here so that no edit of a file can change it.
    generation: int = 1  # One more for each restore of the data.
    opened: bool = False  # Clients have been let in, so it may hold data.
    # The log that the first view starts from. None once that view may have been given out unseen.
    first: WriteMark | None = field(default_factory=WriteMark)
    witness: WriteMark = field(default_factory=WriteMark)  # The newest proven commit.
    epoch: int = 0  # The last that was issued...
    sequencer: str | None = None  # ...to whom...
    wiring: str = ""  # ...and for which keys and members.
    standing: Standing = "current"
    trusted: tuple[bytes, ...] = ()  # The only measurements that start while it is blind.
    policy_in_doubt: bool = False  # Restored, and since then given no description of the cluster.
    era: int = 0
    offered: int = 1  # The highest serial that may have reached the memo.
    home: str = ""  # Tells the directory that it last ran from apart from any copy of it.

    @property
    def issues(self) -> bool:
        return self.standing in ("current", "blind")


@dataclass(frozen=True)
class Admission:
    """What one start of an enclave is told."""

    cluster: Cluster
    decisions: Decisions
    starts: Mapping[int, Start]
    first_view: WriteMark | None


def read_root_key(path: Path) -> bytes:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    match = re.fullmatch(rf"\s*{_ROOT_KEY_TAG}\s+([0-9a-fA-F]{{{2 * KEY_BYTES}}})\s*", text)
    if not match:
        raise StampedeError(
            f"{path} is not a root key: expected `{_ROOT_KEY_TAG}` and {2 * KEY_BYTES} hex digits"
        )
    return bytes.fromhex(match[1])


def write_root_key(path: Path, root_key: bytes) -> None:
    write_file(path, f"{_ROOT_KEY_TAG} {root_key.hex()}\n".encode())


def new_cluster_id() -> bytes:
    return secrets.token_bytes(CLUSTER_ID_BYTES)


def checked_era(era: int) -> int:
    if era > LAST_ERA:
        raise StampedeError(f"all {LAST_ERA} eras have been used: move the data to a new cluster")
    return era


class State:
    def __init__(self, directory: ClusterDirectory) -> None:
        self._path = directory.state
        if not self._path.exists():
            raise StampedeError(f"the control plane's state is missing: no {self._path}")
        self.root_key = read_root_key(directory.root_key)
        self._landmark = None if directory.is_dev else directory.root_key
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
        directory.controlplane.mkdir(mode=0o700, exist_ok=True)
        write_root_key(directory.root_key, root_key or secrets.token_bytes(KEY_BYTES))
        ids, now = tuple(sorted(hosts)), time.time()
        decisions = Decisions(
            serial=1,
            keys=Keys(since=now),
            members=tuple(Member(id, hosts[id]) for id in ids),
            last_replica=ids[-1],
            roster=Roster(
                FOUNDING_ROSTER, ids, replication.max_crashed, replication.max_rolled_back
            ),
            clients=(Client(OWNER_CLIENT, OWNER_NAME, now),),
        )
        cluster = Cluster(new_cluster_id(), replication)
        documents = {"cluster": cluster, "decided": decisions, "proposed": None}
        draft = directory.state.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as db:
            db.executescript(_SCHEMA)
            with db:
                rows = ((name, msgspec.json.encode(value)) for name, value in documents.items())
                db.executemany("INSERT INTO documents VALUES (?, ?)", rows)
                founded = f"founded with {audit.describe_roster(decisions.roster)}"
                db.execute("INSERT INTO audit VALUES (NULL, ?, 'members', ?)", (now, founded))
        draft.rename(directory.state)
        sync_directory(directory.controlplane)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def cluster(self) -> Cluster:
        return msgspec.json.decode(self._document("cluster"), type=Cluster)

    def decisions(self) -> Decisions:
        """Those that are in effect."""
        return msgspec.json.decode(self._document("decided"), type=Decisions)

    def orders(self) -> Decisions:
        """Those that enclaves are given. Nobody knows yet whom an unread memo has revoked."""
        decisions = self.decisions()
        return replace(decisions, clients=()) if self.cluster().standing == "blind" else decisions

    def proposal(self) -> Decisions | None:
        """What is to be written to the memo, if anything is."""
        proposed: Decisions | None
        proposed = msgspec.json.decode(self._document("proposed"), type=Decisions | None)
        return proposed

    def intentions(self) -> Decisions:
        """What will be in effect once the memo has been written."""
        return self.proposal() or self.decisions()

    def require_standing(self) -> None:
        """Refuses unless this state is known to hold every decision."""
        if (standing := self.cluster().standing) != "current":
            raise StampedeError(HINDRANCES[standing])

    def is_copy(self) -> bool:
        """Whether these files were copied since a control plane last ran from them."""
        return self.cluster().home not in ("", self._home())

    def settle_here(self) -> None:
        if self.cluster().home != (home := self._home()):
            self.update(home=home)

    def _home(self) -> str:
        """No tool copies a file's time of last change. Dev clusters may be moved about freely."""
        if self._landmark is None:
            return ""
        found = self._landmark.stat()
        return f"{found.st_ino}:{found.st_ctime_ns}:{self._path.stat().st_ino}"

    def keyring(self) -> Keyring:
        return Keyring(self.root_key, self.cluster().id)

    def hosts(self) -> dict[int, bytes]:
        return {member.id: member.host_key for member in self.decisions().members}

    def starts(self) -> dict[int, Start]:
        """The newest of each replica that has ever started."""
        with self._explained():
            return {id: Start(*rest) for id, *rest in self._db.execute("SELECT * FROM starts")}

    def would_found_afresh(self, replica: int) -> bool:
        """Whether its next start would get the first view of a cluster that has no data."""
        return self._first_view(replica) == WriteMark()

    def _first_view(self, replica: int) -> WriteMark | None:
        roster = self.decisions().roster
        founds = roster.number == FOUNDING_ROSTER and replica in roster.ids
        return self.cluster().first if founds and replica not in self.starts() else None

    def admit(self, replica: int, measurement: bytes, kind: str) -> Admission:
        """Issues the next incarnation of `replica`. Only a founder's first gets the first view."""
        name = replica_name(replica)
        with self.transaction():
            cluster, decisions, last = self.cluster(), self.orders(), self.starts().get(replica)
            if replica not in decisions.ids:
                raise StampedeError(f"{name} has been removed")
            if measurement in decisions.retired:
                raise StampedeError(f"the measurement {measurement.hex()} has been retired")
            incarnation = _following(cluster, last.incarnation if last else 0, "incarnation")
            first_view = self._first_view(replica)
            start = Start(incarnation if first_view is None else 1, measurement)
            self.record_starts({replica: start})
            self.log(
                "attestation",
                f"{name} is incarnation {start.incarnation}: {kind}, {measurement.hex()}",
            )
            return Admission(cluster, decisions, self.starts(), first_view)

    def record_starts(self, starts: Mapping[int, Start]) -> None:
        """Keeps the newer of each, and has the memo written again."""
        with self.transaction():
            self._db.executemany(
                "INSERT INTO starts VALUES (?1, ?2, ?3) ON CONFLICT (replica) DO UPDATE"
                " SET incarnation = ?2, measurement = ?3 WHERE incarnation < ?2",
                ((id, start.incarnation, start.measurement) for id, start in starts.items()),
            )
            self.renew_memo()

    def renew_memo(self) -> None:
        """Has it written again, though no decision has changed."""
        with self.transaction():
            self._put("proposed", self.intentions())

    def issue_epoch(self, sequencer: str, wiring: str = "") -> int:
        with self.transaction():
            cluster = self.cluster()
            epoch = _following(cluster, cluster.epoch, "epoch")
            self.update(epoch=epoch, sequencer=sequencer, wiring=wiring)
            self.log("views", f"epoch {epoch} goes to {sequencer}")
            self.renew_memo()  # A newer memo shows up older copies of us.
        return epoch

    def raise_witness(self, cluster_id: bytes, mark: WriteMark) -> None:
        with self.transaction():
            cluster = self.cluster()
            if cluster.id == cluster_id and cluster.witness.slot < mark.slot:
                self.update(witness=mark)

    def open_to_clients(self) -> None:
        self.update(opened=True)

    def update(self, **changes: Any) -> None:
        with self.transaction():
            self._put("cluster", replace(self.cluster(), **changes))

    def propose(self, change: Callable[[Decisions], Decisions]) -> None:
        """No number is issued while `change` runs, so it may rely on the state that it reads."""
        with self.transaction():
            before = self.intentions()
            if (after := change(before)) != before:
                self._put("proposed", after)

    def offer(self) -> tuple[Decisions, dict[int, Start]]:
        """The proposal under a serial that no memo has had, and the starts to write beside it."""
        with self.transaction():
            cluster, proposal = self.cluster(), self.intentions()
            serial = max(cluster.offered, proposal.serial, cluster.era << 32) + 1
            self.update(offered=serial)
            return replace(proposal, serial=serial), self.starts()

    def enact(self, decisions: Decisions, starts: Mapping[int, Start] | None = None) -> None:
        """Puts `decisions` into effect. They stay proposed unless the memo has today's `starts`."""
        with self.transaction():
            for topic, text in audit.differences(self.decisions(), decisions):
                self.log(topic, text)
            self._put("decided", decisions)
            self._put("proposed", None if starts == self.starts() else decisions)

    def start_generation(self, cluster_id: bytes, first: WriteMark) -> None:
        """Fences the cluster: none of its keys works in its successor, which starts at `first`.

        Incarnations start again, since only incarnation 1 installs a first view. That repeats no
        key, because every key derives from the cluster's id.
        """
        with self.transaction():
            old, cluster = self.intentions(), self.cluster()
            voters = old.roster.ids
            self._db.execute("DELETE FROM starts")
            self.update(
                id=cluster_id,
                generation=cluster.generation + 1,
                opened=True,
                first=first,
                witness=first,
                sequencer=None,
                standing="current",
                policy_in_doubt=False,
            )
            self.log("state", f"restored the data up to slot {first.slot}, under new keys")
            self.enact(
                Decisions(
                    serial=old.serial,
                    keys=Keys(since=time.time()),
                    members=tuple(Member(id, old.member(id).host_key) for id in voters),
                    last_replica=old.last_replica,
                    roster=replace(old.roster, number=FOUNDING_ROSTER),
                    clients=old.clients,
                    last_client=old.last_client,
                    allowed=old.allowed,
                    retired=old.retired,
                )
            )

    def log(self, topic: audit.Topic, text: str) -> None:
        kept = audit.MAX_REFUSALS if topic == "refusal" else audit.MAX_ENTRIES
        with self.transaction():
            self._db.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?)", (time.time(), topic, text))
            self._db.execute(
                "DELETE FROM audit WHERE topic = ?1 AND id <="
                " (SELECT id FROM audit WHERE topic = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                (topic, kept),
            )

    def audit_log(self) -> list[audit.Entry]:
        with self._explained():
            rows = self._db.execute("SELECT time, topic, text FROM audit ORDER BY id")
            return [audit.Entry(*row) for row in rows]

    def copy_to(self, path: Path) -> None:
        """Writes the state as it is at one moment, while others may be changing it."""
        path.touch(mode=0o600)
        with self._explained(), closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Within another, it is part of that one."""
        if self._db.in_transaction:
            yield
            return
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def _document(self, name: str) -> bytes:
        with self._explained():
            row = self._db.execute("SELECT json FROM documents WHERE name = ?", (name,)).fetchone()
        return bytes(row[0])

    def _put(self, name: str, value: object) -> None:
        encoded = msgspec.json.encode(value)
        self._db.execute("UPDATE documents SET json = ? WHERE name = ?", (encoded, name))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StampedeError(f"cannot use {self._path}: {error}") from None


def _following(cluster: Cluster, last: int, noun: str) -> int:
    if not cluster.issues:
        raise StampedeError(HINDRANCES[cluster.standing])
    number = max(last, cluster.era << ERA_SHIFT) + 1
    if number >> ERA_SHIFT != cluster.era:
        raise StampedeError(
            f"every {noun} of this era has been used: `controlplane restore` opens the next"
        )
    return number
