"""Copies a replica's sealed files over the link. Its host may send anything, at any pace."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.link.operator import call

MAX_DISK_BYTES = 64 << 30  # Far more than the largest store, twice over, and its log.
MAX_FILES = 4096
MAX_ANSWER_BYTES = 1 << 20
ANSWER_SECONDS = 30
SLOWEST_BYTES_PER_SECOND = 1 << 20


class _Answer(msgspec.Struct):
    files: dict[str, int] = {}
    data: bytes = b""
    error: str | None = None


@contextmanager
def disk_of(directory: ClusterDirectory, replica: int, scratch: Path) -> Iterator[Path]:
    """The files themselves in a dev cluster, and in any other a copy under `scratch`."""
    if directory.is_dev:
        yield directory.data(replica)
        return
    with tempfile.TemporaryDirectory(dir=scratch) as copy:
        _copy_disk(directory, replica, Path(copy))
        yield Path(copy)


def _copy_disk(directory: ClusterDirectory, replica: int, into: Path) -> None:
    name = replica_name(replica)

    def ask(request: str) -> _Answer:
        question = {"names": [name], "request": request, "seconds": ANSWER_SECONDS}
        answers = call(directory, "hosts.ask", question | {"limit": MAX_ANSWER_BYTES})
        try:
            answer = msgspec.json.decode(answers[name], type=_Answer)
        except (KeyError, ValueError, msgspec.DecodeError, RecursionError):
            raise StampedeError("its host stopped sending its disk") from None
        if answer.error is not None:
            raise StampedeError(f"its host says {answer.error[:200]!r}")
        return answer

    files = ask("files").files
    total = sum(files.values())
    plausible = all(re.fullmatch(r"[0-9a-f]{16}\.sealed", it) and files[it] >= 0 for it in files)
    if not plausible or len(files) > MAX_FILES or total > MAX_DISK_BYTES:
        raise StampedeError("its host lists files that no replica has")
    if total > shutil.disk_usage(into).free // 2:
        raise StampedeError(f"its files and the backup need {2 * total:,} bytes free here")
    deadline = time.monotonic() + 2 * ANSWER_SECONDS + total / SLOWEST_BYTES_PER_SECOND
    for file, size in files.items():
        with (into / file).open("xb") as copy:
            while copy.tell() < size and (piece := ask(f"read {file} {copy.tell()}").data):
                copy.write(piece[: size - copy.tell()])
                if time.monotonic() > deadline:
                    raise StampedeError("its host sends its disk too slowly")
    ask("release")
