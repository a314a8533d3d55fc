"""Three etcd members on loopback, at their default settings, and the search for their best load."""

import functools
import http.client
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.running import Figures, Job, run, say, scratch_directory
from stampede.errors import StampedeError

MEMBERS = 3
START_SECONDS = 60
DRIVER_SOURCE = Path(__file__).parent / "etcd_driver"
DRIVER = Path(__file__).parents[1] / "build/bin/etcd-driver"

SWEEP_OPTIONS = ("--seconds", 3, "--warmup", 1)
SWEEP_CONNECTIONS = (1, 4, 16)
SWEEP_CLIENTS = (64, 256, 512, 1024, 2048, 4096, 8192)


@dataclass(frozen=True)
class Concurrency:
    clients: int
    connections: int = 1
    leader_only: bool = True


def find_tool(name: str, instructions: str) -> str:
    if path := shutil.which(name):
        return path
    raise StampedeError(f"{name} is not on PATH: see {instructions}")


def find_etcd() -> str:
    return find_tool("etcd", "https://etcd.io/docs/latest/install/")


def etcd_version() -> str:
    return run(find_etcd(), "--version").splitlines()[0].rpartition(" ")[2]


@functools.cache
def built_driver() -> Path:
    say("building the etcd driver")
    go = find_tool("go", "https://go.dev/doc/install")
    run(go, "build", "-buildvcs=false", "-o", DRIVER, cwd=DRIVER_SOURCE)
    return DRIVER


def drive(endpoints: Sequence[str], concurrency: Concurrency, *options: object) -> Figures:
    command = (
        built_driver(),
        *("--endpoints", ",".join(endpoints)),
        *("--clients", concurrency.clients),
        *("--connections", concurrency.connections),
        *options,
    )
    with Job(command) as job:
        return job.figures()


def is_leader(endpoint: str) -> bool:
    try:
        with closing(http.client.HTTPConnection(endpoint, timeout=5)) as connection:
            connection.request("GET", "/metrics")
            return b"\netcd_server_is_leader 1\n" in connection.getresponse().read()
    except OSError:
        return False


@dataclass(frozen=True)
class EtcdCluster:
    endpoints: Sequence[str]

    def leader(self) -> str:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            if leader := next(filter(is_leader, self.endpoints), None):
                return leader
            time.sleep(0.2)
        raise StampedeError(f"etcd had no leader after {START_SECONDS} s")

    def bench(self, concurrency: Concurrency, *options: object) -> Figures:
        leader = self.leader()
        return drive([leader] if concurrency.leader_only else self.endpoints, concurrency, *options)

    def sweep(
        self, clients: int, loads: Sequence[int], *options: object
    ) -> dict[Concurrency, float]:
        """Operations a second: for each way to connect, then for each load on the best way."""
        rates: dict[Concurrency, float] = {}

        def attempt(concurrency: Concurrency) -> None:
            if concurrency not in rates:
                figures = self.bench(concurrency, *options, *SWEEP_OPTIONS)
                rates[concurrency] = figures["ops_per_s"]
                say(f"  {concurrency}: {rates[concurrency]:,.0f} ops/s")

        for leader_only in (True, False):
            for connections in SWEEP_CONNECTIONS:
                attempt(Concurrency(clients, connections, leader_only))
        best_way = max(rates, key=rates.__getitem__)
        for count in loads:
            attempt(replace(best_way, clients=count))
        return rates


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


@contextmanager
def etcd_cluster(disk: Path) -> Iterator[EtcdCluster]:
    addresses = free_addresses(2 * MEMBERS)
    endpoints, peers = addresses[:MEMBERS], addresses[MEMBERS:]
    members = ",".join(f"m{index}=http://{peer}" for index, peer in enumerate(peers))
    environment = {name: text for name, text in os.environ.items() if not name.startswith("ETCD_")}
    with scratch_directory(disk) as scratch, ExitStack() as stack:
        for index, (endpoint, peer) in enumerate(zip(endpoints, peers, strict=True)):
            command = (
                find_etcd(),
                f"--name=m{index}",
                f"--data-dir={scratch}/m{index}",
                f"--listen-client-urls=http://{endpoint}",
                f"--advertise-client-urls=http://{endpoint}",
                f"--listen-peer-urls=http://{peer}",
                f"--initial-advertise-peer-urls=http://{peer}",
                f"--initial-cluster={members}",
                "--log-level=fatal",  # Under load it would spend time logging slow requests.
            )
            member = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(member.kill)
        yield EtcdCluster(endpoints)
