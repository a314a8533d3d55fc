"""Three etcd members on loopback, and the search for their best load."""

import functools
import http.client
import os
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.cases import SATURATING, Load
from bench.contender import (
    Contender,
    NotInstalled,
    Timing,
    Usage,
    measure,
    process_cpu_us,
    workload_options,
)
from bench.running import (
    ROOT,
    Command,
    Figures,
    Job,
    free_addresses,
    python_module,
    run,
    say,
    scratch_directory,
)
from stampede.errors import StampedeError

MEMBERS = 3
START_SECONDS = 30
DRIVER = ROOT / "build/bin/etcd-driver"
INSTALL = "https://etcd.io/docs/latest/install/"

SEARCH_TIMING = Timing(seconds=0.7, warmup=0.2)
SEARCH_CLIENTS = (256, 2048, 4096)
SEARCHED_FROM = 256  # Under a lighter load, one connection to the leader has the least latency.
OPEN_LOOP_CLIENTS = 4096
# etcd holds a request that it has forwarded to a dead leader for 7 s. A client need not wait.
FAILOVER_TIMEOUT = "250ms"


@dataclass(frozen=True)
class Concurrency:
    clients: int
    connections: int = 1
    leader_only: bool = True


@dataclass(frozen=True)
class Attempt:
    concurrency: Concurrency
    ops_per_s: float


def find_tool(name: str, instructions: str) -> str:
    if path := shutil.which(name):
        return path
    raise NotInstalled(f"{name} is not on PATH: see {instructions}")


@functools.cache
def etcd_version() -> str:
    return run(find_tool("etcd", INSTALL), "--version").splitlines()[0].rpartition(" ")[2]


@functools.cache
def built_driver() -> Path:
    source = ROOT / "bench/etcd_driver"
    go = run(ROOT / "scripts/recent-go", ROOT / "build/go", cwd=source).strip()
    say("building the etcd driver")
    run(go, "build", "-buildvcs=false", "-o", DRIVER, cwd=source)
    return DRIVER


def etcd_driver(endpoints: str, concurrency: Concurrency, load: Load, timing: Timing) -> Command:
    return [
        built_driver(),
        *("--endpoints", endpoints, "--connections", concurrency.connections),
        *("--clients", OPEN_LOOP_CLIENTS if timing.rate else concurrency.clients),
        *workload_options(load, timing),
        *(("--timeout", FAILOVER_TIMEOUT) if load.kill else ()),
    ]


def is_leader(endpoint: str) -> bool:
    try:
        with closing(http.client.HTTPConnection(endpoint, timeout=5)) as connection:
            connection.request("GET", "/metrics")
            return b"\netcd_server_is_leader 1\n" in connection.getresponse().read()
    except OSError:
        return False


@dataclass(frozen=True)
class Etcd(Contender):
    members: Mapping[str, "subprocess.Popen[bytes]"]  # By endpoint.
    concurrency: Concurrency

    def leader(self) -> str:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            if leader := next(filter(is_leader, self.members), None):
                return leader
            time.sleep(0.05)
        raise StampedeError(f"etcd had no leader after {START_SECONDS} s")

    def driver(self, load: Load, timing: Timing) -> Command:
        leader = self.leader()
        if load.interface == "command":
            get = [find_tool("etcdctl", INSTALL), "--endpoints", leader, "get", "user000000000000"]
            return [*python_module("bench.command_driver"), timing.seconds, *get]
        alone = self.concurrency.leader_only and not load.kill
        return etcd_driver(
            leader if alone else ",".join(self.members), self.concurrency, load, timing
        )

    def figures(self, driver: Job) -> Figures:
        return driver.figures() | {"version": etcd_version()}

    def usage(self) -> dict[str, Usage]:
        return {name: Usage(process_cpu_us(member.pid)) for name, member in self.members.items()}

    def kill(self, victim: str) -> None:
        assert victim == "leader"
        self.members[self.leader()].kill()


@contextmanager
def _members(disk: Path) -> Iterator[dict[str, "subprocess.Popen[bytes]"]]:
    addresses = free_addresses(2 * MEMBERS)
    endpoints, peers = addresses[:MEMBERS], addresses[MEMBERS:]
    cluster = ",".join(f"m{index}=http://{peer}" for index, peer in enumerate(peers))
    environment = {name: text for name, text in os.environ.items() if not name.startswith("ETCD_")}
    members = {}
    with scratch_directory(disk) as scratch, ExitStack() as stack:
        for index, (endpoint, peer) in enumerate(zip(endpoints, peers, strict=True)):
            command = (
                find_tool("etcd", INSTALL),
                f"--name=m{index}",
                f"--data-dir={scratch}/m{index}",
                f"--listen-client-urls=http://{endpoint}",
                f"--advertise-client-urls=http://{endpoint}",
                f"--listen-peer-urls=http://{peer}",
                f"--initial-advertise-peer-urls=http://{peer}",
                f"--initial-cluster={cluster}",
                "--quota-backend-bytes=8589934592",  # Large values soon fill the default.
                "--log-level=fatal",  # Under load it would spend time logging slow requests.
            )
            members[endpoint] = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(members[endpoint].kill)
        yield members


def search(disk: Path, workload: str) -> list[Attempt]:
    """Tries each way to connect, and then other numbers in flight on the best way."""
    attempts = []
    with _members(disk) as members:
        say(f"looking for etcd's best concurrency on workload {workload}")

        def attempt(concurrency: Concurrency) -> None:
            figures = measure(Etcd(members, concurrency), Load(workload), SEARCH_TIMING)
            attempts.append(Attempt(concurrency, figures["ops_per_s"]))

        for leader_only in (True, False):
            for connections in (1, 4):
                attempt(Concurrency(SATURATING, connections, leader_only))
        attempt(replace(best_of(attempts).concurrency, connections=16))
        best_way = best_of(attempts).concurrency
        for clients in SEARCH_CLIENTS:
            attempt(replace(best_way, clients=clients))
    return attempts


def best_of(attempts: Iterable[Attempt]) -> Attempt:
    return max(attempts, key=lambda attempt: attempt.ops_per_s)


@contextmanager
def start_etcd(disk: Path, load: Load, searches: dict[str, list[Attempt]]) -> Iterator[Etcd]:
    """For one load only: etcd keeps every revision, so an earlier load would slow a later one."""
    etcd_version()
    concurrency = Concurrency(load.clients)
    if load.clients >= SEARCHED_FROM and not load.kill:
        if load.workload not in searches:
            searches[load.workload] = search(disk, load.workload)
        concurrency = best_of(searches[load.workload]).concurrency
    if load.clients != SATURATING:
        concurrency = replace(concurrency, clients=load.clients)
    with _members(disk) as members:
        yield Etcd(members, concurrency)
