"""Serves one part's metrics over HTTP, without letting scrapers slow the part down."""

import json
import os
import select
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from http.server import HTTPServer
from ipaddress import IPv4Address
from pathlib import Path
from socketserver import TCPServer
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stampede.errors import StampedeError
from stampede.files import read_json
from stampede.unix_socket import read_line, short_path

FRESH_SECONDS = 0.25  # However often it is scraped, a part is asked at most this often.
ANSWER_SECONDS = 2
MAX_ANSWER_BYTES = 1 << 16
THREADS = 4

Read = Callable[[], Iterable[Metric]]


def parse_address(text: str) -> str:
    """IP:PORT. A bare port is on loopback."""
    ip, colon, port = text.rpartition(":")
    try:
        if port.isascii() and port.isdigit() and 0 < int(port) < 1 << 16:
            return f"{IPv4Address(ip if colon else '127.0.0.1')}:{int(port)}"
    except ValueError:
        pass
    raise StampedeError(f"{text!r} is no address for metrics: give a port, or IP:PORT")


class PartCollector(Collector):
    def __init__(self, part: str, read: Read) -> None:
        self._part = part
        self._read = read
        self._lock = threading.Lock()
        self._metrics: list[Metric] = []
        self._stale_at = 0.0

    def collect(self) -> list[Metric]:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                metrics = []
                with suppress(OSError, StampedeError):
                    metrics = list(self._read())
                name = f"stampede_{self._part}_up"
                up = GaugeMetricFamily(name, "Whether it answered.", float(bool(metrics)))
                self._metrics = [up, *metrics]
                self._stale_at = time.monotonic() + FRESH_SECONDS
            return self._metrics


class Server(HTTPServer):
    """A fixed number of threads take turns to accept, so a flood of scrapers makes no more."""

    def __init__(self, address: str, part: str, read: Read) -> None:
        registry = CollectorRegistry()
        registry.register(PartCollector(part, read))
        handler = type("Handler", (MetricsHandler,), {"registry": registry, "timeout": 5})
        ip, port = parse_address(address).split(":")
        try:
            super().__init__((ip, int(port)), handler)
        except OSError as error:
            raise StampedeError(f"cannot serve metrics on {ip}:{port}: {error.strerror}") from None

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would wait for a reverse DNS look-up.

    def start(self) -> None:
        for _ in range(THREADS):
            threading.Thread(target=self._answer_forever, daemon=True).start()

    def _answer_forever(self) -> None:
        while True:
            # A scraper that hangs up or talks nonsense is not worth a line of the log.
            with suppress(Exception):
                connection, peer = self.get_request()
                with connection:
                    self.finish_request(connection, peer)


def serve(address: str, part: str, read: Read) -> None:
    Server(address, part, read).start()


def fork(address: str, part: str, read: Read, clean_up: Callable[[], None] = lambda: None) -> None:
    """Serves from a child until this process ends, whatever it executes and however it dies."""
    try:
        server = Server(address, part, read)
    except StampedeError:
        clean_up()
        raise
    parent = os.pidfd_open(os.getpid())
    if os.fork() != 0:
        os.close(parent)
        server.server_close()
        return
    try:
        for number in (signal.SIGINT, signal.SIGTERM):  # The parent gets them too.
            signal.signal(number, signal.SIG_IGN)
        server.start()
        select.select([parent], [], [])
        clean_up()
    finally:
        os._exit(0)


@dataclass(frozen=True)
class _ReplicaConfig:
    control_socket: str


def control_socket_of(replica_config: Path) -> Path:
    return (
        replica_config.absolute().parent / read_json(replica_config, _ReplicaConfig).control_socket
    )


def private_socket() -> tuple[Path, Callable[[], None]]:
    """A path that no other user can reach, and what removes it."""
    home = tempfile.mkdtemp(prefix="stampede-")
    return Path(home, "status.sock"), lambda: shutil.rmtree(home, ignore_errors=True)


def ask(control_socket: Path) -> Any:
    """The status of a native program on this machine."""
    with socket.socket(socket.AF_UNIX) as connection, short_path(control_socket) as address:
        connection.settimeout(ANSWER_SECONDS)
        connection.connect(address)
        connection.sendall(b"status\n")
        deadline = time.monotonic() + ANSWER_SECONDS
        return json.loads(read_line(connection, MAX_ANSWER_BYTES, deadline))
