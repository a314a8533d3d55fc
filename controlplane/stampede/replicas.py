"""Asks replica processes for their status. Their hosts are not trusted, so any answer may lie."""

import socket
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec

from stampede.directory import ClusterDirectory, replica_name
from stampede.keys import WriteMark
from stampede.link.operator import call
from stampede.unix_socket import read_line, short_path

MAX_ANSWER_BYTES = 1 << 16
RELAY_SECONDS = 10


class View(msgspec.Struct, frozen=True, order=True):
    round: int
    leader: int
    incarnation: int


class Mark(msgspec.Struct, frozen=True):
    slot: int
    digest: str

    def write_mark(self) -> WriteMark:
        return WriteMark(self.slot, bytes.fromhex(self.digest))


class Report(msgspec.Struct):
    """The fields of a replica's status that the control plane acts on."""

    role: str
    incarnation: int
    serving: bool
    suspicious: bool
    rolled_back: bool
    problem: str
    view: View
    epoch: int
    log_end: int
    committed: Mark
    witness: Mark
    report: str
    report_proof: str
    stored_snapshot: Mark
    tee: str
    fast_set: list[int] = []  # Under chain replication, the chain from head to tail.
    whole: dict[str, Any] = {}  # All that the replica said.


def poll(
    directory: ClusterDirectory, replicas: Iterable[int], seconds: float = 2.0
) -> dict[int, Report]:
    """The status of each of `replicas` that gives a well-formed one in time."""
    return read_reports(ask(directory, replicas, "status", seconds))


def read_reports(answers: Mapping[int, bytes]) -> dict[int, Report]:
    reports = {}
    for replica, answer in answers.items():
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            whole = msgspec.json.decode(answer)
            report = msgspec.convert(whole, Report)
            report.whole = whole
            reports[replica] = report
    return reports


def ask(
    directory: ClusterDirectory, replicas: Iterable[int], request: str, seconds: float
) -> dict[int, bytes]:
    """Through the control plane. A dev cluster's replicas are here, and answer without it."""
    ids = {replica_name(id): id for id in replicas}
    if directory.is_dev:
        sockets = {id: directory.socket(name) for name, id in ids.items()}
        return ask_sockets(sockets, request, seconds)
    question = {"names": list(ids), "request": request, "seconds": seconds}
    answers = call(directory, "hosts.ask", question, seconds + RELAY_SECONDS)
    return {ids[name]: answer.encode() for name, answer in answers.items()}


def ask_sockets(sockets: Mapping[int, Path], request: str, seconds: float) -> dict[int, bytes]:
    """Asks all before it waits for any, so that silent replicas share one timeout."""
    answers = {}
    with ExitStack() as stack:
        connections = {}
        for replica, path in sockets.items():
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.setblocking(False)
            with suppress(OSError), short_path(path) as address:
                connection.connect(address)
                connection.sendall(f"{request}\n".encode())
                connections[replica] = connection
        deadline = time.monotonic() + seconds
        for replica, connection in connections.items():
            with suppress(OSError):
                answers[replica] = read_line(connection, MAX_ANSWER_BYTES, deadline)
    return answers
