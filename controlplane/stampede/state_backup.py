"""Backups of the control plane's own state, sealed under a key that derives from the root key."""

import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from stampede.decisions import Keys
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import require_new_file, sync_directory, write_file
from stampede.keys import Generation, derive_key
from stampede.spec import ClusterSpec, load_spec, save_spec
from stampede.state import ERA_SHIFT, Cluster, State, read_root_key, write_root_key

MAX_BYTES = 256 << 20
_MAGIC = b"STMPCTRL"
_HEAD = _MAGIC + (1).to_bytes(4)  # And the format's version.
_SALT_BYTES = 16


@dataclass(frozen=True)
class _Content:
    state: bytes
    spec: bytes


@dataclass(frozen=True)
class Trust:
    """The operator's word for what the cluster would tell, if it could start."""

    era: int  # One that the cluster has never had.
    measurements: tuple[bytes, ...]  # Of enclaves that have not been retired.


def back_up_state(directory: ClusterDirectory, target: Path) -> None:
    require_new_file(target)
    with State(directory) as state, _scratch(directory) as scratch:
        state.copy_to(scratch.state)
        content = _Content(scratch.state.read_bytes(), msgspec.json.encode(load_spec(directory)))
    salt = secrets.token_bytes(_SALT_BYTES)
    sealed = _cipher(state.root_key, salt).encrypt(
        bytes(12), msgspec.msgpack.encode(content), _HEAD
    )
    write_file(target, _HEAD + salt + sealed)
    _open(target, state.root_key)


def restore_state(
    directory: ClusterDirectory, source: Path | None, root_key: bytes | None, trust: Trust | None
) -> bytes:
    """Gives the root key. With no `source`, the state that is here is taken for an old one."""
    if directory.root_key.exists():
        own_key = read_root_key(directory.root_key)
        if root_key not in (None, own_key):
            raise StampedeError(
                "this cluster has another root key: restore into an empty directory"
            )
        root_key = own_key
    if root_key is None:
        raise StampedeError(f"{directory.path} holds no root key: give one with --root-key")
    if source is None:
        with State(directory) as state, _stopped(directory):
            _distrust(state, trust, 0)
        return root_key
    content = _open(source, root_key)
    spec = msgspec.json.decode(content.spec, type=ClusterSpec)
    directory.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    directory.controlplane.mkdir(mode=0o700, exist_ok=True)
    with _stopped(directory), _scratch(directory) as scratch:
        write_root_key(scratch.root_key, root_key)
        write_file(scratch.state, content.state)
        present = _present(directory)
        with State(scratch) as state:
            old = state.cluster()
            if present and present.id != old.id and present.generation >= old.generation:
                raise StampedeError(
                    f"the data was restored after {source} was taken, so it lacks the cluster's "
                    "keys: use a later backup, or the state that is here"
                )
            _distrust(state, trust, present.era if present else 0)
        write_root_key(directory.root_key, root_key)
        if spec.edition > _present_edition(directory):
            save_spec(directory, spec)
        _set_state_aside(directory)
        scratch.state.rename(directory.state)
        sync_directory(directory.controlplane)
    return root_key


def _distrust(state: State, trust: Trust | None, known_era: int) -> None:
    """The state may lack any number and any decision, and the first view may have been used."""
    with state.transaction():
        era = max(state.cluster().era, known_era)
        state.update(standing="restored", era=era, first=None, opened=True, policy_in_doubt=True)
        state.log("state", "restored without the cluster" if trust else "restored")
        if not trust:
            return
        if trust.era <= era:
            raise StampedeError(f"the cluster has had era {era} already: choose a higher one")
        start, old = trust.era << ERA_SHIFT, state.intentions()
        state.update(standing="blind", trusted=trust.measurements, era=trust.era)
        state.update(epoch=start, sequencer=None)
        # Any keys that we know of may have been retired, so take a generation above them all.
        keys = Keys(since=time.time(), current=Generation(start + 128, start + 1))
        retired = tuple(each for each in old.retired if each not in trust.measurements)
        serial = (trust.era << 32) + 1
        state.enact(replace(old, serial=serial, keys=keys, leader=None, retired=retired))


def _present_edition(directory: ClusterDirectory) -> int:
    with suppress(StampedeError):
        return load_spec(directory).edition
    return -1


def _present(directory: ClusterDirectory) -> Cluster | None:
    with suppress(StampedeError, OSError), State(directory) as state:
        return state.cluster()
    return None


def _set_state_aside(directory: ClusterDirectory) -> None:
    """SQLite would apply a journal that is left behind to the new file."""
    if files := sorted(directory.controlplane.glob(f"{directory.state.name}*")):
        home = Path(tempfile.mkdtemp(dir=directory.controlplane, prefix="replaced-"))
        for file in files:
            file.rename(home / file.name)
        sync_directory(home)


def _open(source: Path, root_key: bytes) -> _Content:
    with source.open("rb") as file:
        head, salt = file.read(len(_HEAD)), file.read(_SALT_BYTES)
        if not head.startswith(_MAGIC):
            raise StampedeError(f"{source} is not a backup of a control plane")
        if head != _HEAD:
            raise StampedeError(f"{source} is cut short, or of another format version")
        sealed = file.read(MAX_BYTES)
    try:
        plain = _cipher(root_key, salt).decrypt(bytes(12), sealed, _HEAD)
    except InvalidTag:
        raise StampedeError(f"{source} is damaged, or sealed under another root key") from None
    return msgspec.msgpack.decode(plain, type=_Content)


def _cipher(root_key: bytes, salt: bytes) -> AESGCM:
    return AESGCM(derive_key(root_key, "state backup", salt))


@contextmanager
def _scratch(directory: ClusterDirectory) -> Iterator[ClusterDirectory]:
    with tempfile.TemporaryDirectory(dir=directory.controlplane, prefix=".scratch-") as path:
        scratch = ClusterDirectory(Path(path))
        scratch.controlplane.mkdir(mode=0o700)
        yield scratch


@contextmanager
def _stopped(directory: ClusterDirectory) -> Iterator[None]:
    """Takes the lock that a running control plane holds."""
    lock = os.open(directory.controlplane, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StampedeError("the control plane is running: stop it first") from None
        yield
    finally:
        os.close(lock)
