"""One TLS connection that carries lines. No peer can make it wait or buffer without bound."""

import json
import socket
import ssl
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from stampede.errors import StampedeError
from stampede.link import SERVER_NAME
from stampede.spec import split_address
from stampede.unix_socket import short_path

UNIX = "unix:"
CONNECT_SECONDS = 5
PATIENCE_SECONDS = 30
MAX_LINE_BYTES = 4 << 20


class Channel:
    """Failures are OSError. One thread uses it, and any other may `hang_up`."""

    def __init__(self, connection: ssl.SSLSocket, limit: int = MAX_LINE_BYTES) -> None:
        self.limit = limit
        self.connection = connection
        self._unread = bytearray()
        self._closing = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._closing:
            self.connection.close()

    def hang_up(self) -> None:
        with self._closing, suppress(OSError):
            # SSLSocket's own method drops TLS first, so a concurrent write would go in the clear.
            socket.socket.shutdown(self.connection, socket.SHUT_RDWR)

    def write_line(self, line: bytes) -> None:
        self.connection.settimeout(PATIENCE_SECONDS)
        self.connection.sendall(line + b"\n")

    def read_line(self, seconds: float | None = PATIENCE_SECONDS) -> bytes:
        started, searched = time.monotonic(), 0
        while (end := self._unread.find(b"\n", searched, self.limit + 1)) < 0:
            if (searched := len(self._unread)) > self.limit:
                raise ConnectionError(f"a message is over {self.limit} bytes")
            left = None if seconds is None else started + seconds - time.monotonic()
            if left is not None and left <= 0:
                raise TimeoutError("timed out")
            self.connection.settimeout(left)
            if not (piece := self.connection.recv(1 << 16)):
                raise ConnectionError("the connection closed")
            self._unread += piece
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def send(self, message: object) -> None:
        self.write_line(msgspec.json.encode(message))

    def receive(self, seconds: float | None = PATIENCE_SECONDS) -> Any:
        line = self.read_line(seconds)
        try:
            return json.loads(line)
        except (ValueError, RecursionError):
            raise ConnectionError("a message is not JSON") from None


def tls_context(credential: Path, authority: Path, *, server: bool = False) -> ssl.SSLContext:
    """Trusts the cluster's authority alone, and insists on a certificate from the other end."""
    if credential.stat().st_mode & 0o077:
        raise StampedeError(f"{credential} is open to other users: run chmod 600 on it")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode = ssl.CERT_REQUIRED
    if server:
        context.num_tickets = 0
    try:
        context.load_cert_chain(credential, password="")
        context.load_verify_locations(authority)
    except OSError as error:
        raise StampedeError(f"cannot use {credential} with {authority}: {error}") from None
    return context


def dial(
    address: str, base: Path, context: ssl.SSLContext, seconds: float | None = None
) -> Channel:
    """`address` is IP:PORT, or unix:PATH with a path that starts from `base`."""
    with socket.socket(socket.AF_UNIX if address.startswith(UNIX) else socket.AF_INET) as plain:
        plain.settimeout(CONNECT_SECONDS)
        if address.startswith(UNIX):
            with short_path(base / address.removeprefix(UNIX)) as path:
                plain.connect(path)
        else:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            plain.connect(split_address(address))
        plain.settimeout(seconds or PATIENCE_SECONDS)
        return Channel(context.wrap_socket(plain, server_hostname=SERVER_NAME))
