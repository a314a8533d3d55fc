"""Backups: one replica's snapshot, sealed under a key that derives from the root key alone.

`stampede-backup` reads and writes the sealed files. It gets its keys on standard input.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stampede.bundles import write_control_bundle
from stampede.dev.namespaces import enter
from stampede.directory import ClusterDirectory, replica_name
from stampede.disk_copy import disk_of
from stampede.errors import StampedeError
from stampede.files import require_new_file, sync_directory
from stampede.governance import Governance, UnreachableError
from stampede.keys import Generation, Keyring, WriteMark, derive_key
from stampede.programs import find_program
from stampede.replicas import Report, ask, poll
from stampede.state import State
from stampede.survey import members_spec

COMMIT_SECONDS = 10.0
SNAPSHOT_SECONDS = 300.0
_POLL_SECONDS = 0.02
_DISK_KEYS = 16  # The newest. A replica that lags further behind gives way to another.
_DATA_FILES = "*.sealed"


@dataclass(frozen=True)
class Backup:
    mark: WriteMark  # Its last write.
    size: int


def take_backup(
    directory: ClusterDirectory, state: State, replicas: Sequence[int], target: Path
) -> Backup:
    """Writes a verified backup that holds every write acknowledged before the call."""
    require_new_file(target)
    needed = _last_acknowledged_write(directory, state)
    reports = poll(directory, replicas)
    # A follower has time to spare, and one that keeps up will not keep us waiting.
    sources = [id for id, report in reports.items() if report.role in ("follower", "leader")]
    sources.sort(key=lambda id: (reports[id].role == "leader", -reports[id].committed.slot))

    failures = []
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as scratch:
        draft = Path(scratch) / target.name
        for replica in sources:
            try:
                _store_snapshot(directory, replica, needed)
                with disk_of(directory, replica, Path(scratch)) as data:
                    backup = _export(data, state, replica, draft, needed)
            except StampedeError as error:
                failures.append(f"{replica_name(replica)}: {error}")
                continue
            draft.rename(target)
            sync_directory(target.parent)
            return backup
    raise StampedeError(f"no replica gave a backup ({'; '.join(failures) or 'none answered'})")


def verify_backup(source: Path, root_key: bytes) -> Backup:
    """Reads and authenticates every byte."""
    try:
        mark = _run_tool(["verify", source], _backup_key(root_key))
    except StampedeError as error:
        raise StampedeError(f"cannot use {source}: {error}") from None
    return Backup(mark, source.stat().st_size)


@dataclass(frozen=True)
class StagedRestore:
    backup: Backup
    staged: Mapping[Path, Path]  # For each data directory, where its new files wait.

    def install(self, old_cluster_id: bytes) -> None:
        """Swaps the files in, once every replica has stopped. Nothing is destroyed.

        The old files open only with keys from the old cluster's id, so their new home bears it.
        """
        for data, staged in self.staged.items():
            if old_files := list(data.glob(_DATA_FILES)):
                prefix = f"replaced-{old_cluster_id.hex()}-"
                _move(old_files, Path(tempfile.mkdtemp(dir=data, prefix=prefix)))
            _move(list(staged.glob(_DATA_FILES)), data)


@contextmanager
def stage_restore(
    directory: ClusterDirectory, keyring: Keyring, replicas: Sequence[int], source: Path
) -> Iterator[StagedRestore]:
    """Prepares each replica's files for the cluster of `keyring`, while the old one may still run.

    They wait inside the data directory, which may be a file system of its own.
    """
    backup = verify_backup(source, keyring.root)
    with ExitStack() as stack:
        staged = {}
        for replica in replicas:
            data = directory.data(replica)
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = tempfile.TemporaryDirectory(dir=data, prefix="restoring-")
            staged[data] = Path(stack.enter_context(scratch))
            disk_key = keyring.disk_key(replica, Generation().number)
            keys = _backup_key(keyring.root) + disk_key.encode()
            if _run_tool(["seed", source, staged[data]], keys) != backup.mark:
                raise StampedeError(f"{source} changed while it was being read")
        yield StagedRestore(backup, staged)


def _last_acknowledged_write(directory: ClusterDirectory, state: State) -> int:
    """From a read through the log, since what hosts report could make an old snapshot pass."""
    with tempfile.TemporaryDirectory(dir=directory.controlplane, prefix=".scratch-") as bundle:
        write_control_bundle(Path(bundle), members_spec(directory), state.keyring())
        governance = Governance(Path(bundle), COMMIT_SECONDS, enter(directory, "client"))
        try:
            return governance.read().last_write
        except UnreachableError:
            raise StampedeError(
                "the cluster is not serving, so a backup might miss writes: see `status`"
            ) from None


def _store_snapshot(directory: ClusterDirectory, replica: int, slot: int) -> None:
    if not _wait(directory, replica, lambda report: report.witness.slot >= slot, COMMIT_SECONDS):
        raise StampedeError("it is behind the leader")
    ask(directory, [replica], "snapshot", COMMIT_SECONDS)

    def is_stored(report: Report) -> bool:
        return report.stored_snapshot.slot >= slot

    if not _wait(directory, replica, is_stored, SNAPSHOT_SECONDS):
        raise StampedeError("it did not store a snapshot")


def _wait(
    directory: ClusterDirectory, replica: int, done: Callable[[Report], bool], seconds: float
) -> Report | None:
    """The first report that is `done`. None if time runs out or the replica stops answering."""
    deadline = time.monotonic() + seconds
    while (report := poll(directory, [replica]).get(replica)) and time.monotonic() < deadline:
        if done(report):
            return report
        time.sleep(_POLL_SECONDS)
    return None


def _export(data: Path, state: State, replica: int, draft: Path, slot: int) -> Backup:
    keyring, newest = state.keyring(), state.decisions().keys.current.number
    generations = range(1, newest + 1)[-_DISK_KEYS:]
    disk_keys = b"".join(keyring.disk_key(replica, each).encode() for each in generations)
    _run_tool(["export", draft, data], _backup_key(keyring.root) + disk_keys)
    backup = verify_backup(draft, keyring.root)
    if backup.mark.slot < slot:
        raise StampedeError("its disk holds an older snapshot than it reported")
    return backup


def _backup_key(root_key: bytes) -> bytes:
    return derive_key(root_key, "backup")


def _run_tool(arguments: Sequence[str | Path], keys: bytes) -> WriteMark:
    command = [find_program("stampede-backup"), *arguments]
    result = subprocess.run(command, input=keys, capture_output=True, check=False)
    if result.returncode != 0:
        cause = result.stderr.decode(errors="replace").strip()
        raise StampedeError(cause or f"stampede-backup ended with status {result.returncode}")
    slot, digest = result.stdout.decode().split()
    return WriteMark(int(slot), bytes.fromhex(digest))


def _move(files: Sequence[Path], destination: Path) -> None:
    for file in files:
        file.rename(destination / file.name)
    sync_directory(destination)
