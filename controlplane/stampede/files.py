"""Reads and writes the small files of a cluster's directory."""

import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from stampede.errors import StampedeError

T = TypeVar("T")


def write_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replaces `path` in one step, with a file that only its owner can read."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".new-", delete=False) as new:
        try:
            new.write(content)
            new.flush()
            if durable:
                os.fsync(new.fileno())
            Path(new.name).replace(path)
        except OSError:
            Path(new.name).unlink()
            raise
    if durable:
        sync_directory(path.parent)


def require_new_file(path: Path) -> None:
    if os.path.lexists(path):
        raise StampedeError(f"{path} exists: a backup never replaces a file")
    if not path.parent.is_dir():
        raise StampedeError(f"cannot write {path}: {path.parent} is not a directory")


def sync_directory(path: Path) -> None:
    directory = os.open(path, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    write_file(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n", durable=durable)


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StampedeError(f"{path} is not valid: {error}") from None
