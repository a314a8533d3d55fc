"""Unix sockets at paths of any length, and the lines that a distrusted peer sends over them."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """An address for `path`, good inside the block. An address holds only 107 bytes."""
    directory = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{directory}/{path.name}"
    finally:
        os.close(directory)


def read_line(connection: socket.socket, limit: int, deadline: float) -> bytes:
    """One line from a peer that then waits for us. Raises OSError if it is late, long or cut."""
    line = bytearray()
    while not line.endswith(b"\n"):
        connection.settimeout(max(deadline - time.monotonic(), 0))
        piece = connection.recv(1 << 16)
        if not piece:
            raise ConnectionError("the connection closed")
        line += piece
        if len(line) > limit:
            raise ConnectionError(f"a message is over {limit} bytes")
    return bytes(line)


def is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe, short_path(path) as address:
        probe.setblocking(False)
        return probe.connect_ex(address) == 0
