"""Stampede as a contender: a dev cluster made for the run, or one that is deployed already."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from bench.cases import WRITES, Load, Setup
from bench.contender import Contender, NotInstalled, Timing, Usage, workload_options
from bench.etcd import Concurrency, built_driver, etcd_driver
from bench.running import ROOT, Command, Figures, Job, free_addresses, python_module, run
from bench.stampede_cluster import SEQUENCERS, dev_cluster, fast_set_follower
from stampede.cli.client import client_command
from stampede.dev.cluster import DevCluster
from stampede.dev.namespaces import enter
from stampede.dev.options import DevOptions, choose_backend
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.programs import find_enclave_image, find_program
from stampede.spec import ClusterSpec, load_spec
from stampede.survey import status_if_known

NO_CRYPTO = ROOT / "build/no-crypto/bin"
NO_CRYPTO_ENVIRONMENT = {"STAMPEDE_BIN": str(NO_CRYPTO), "STAMPEDE_NO_CRYPTO": "benchmark"}
NEXT_TO_NO_LOSS = 1e-12  # Percent. `dev up` leaves the relay out at 0.
# Writes that fill a new cluster's history. From then on it compacts, and reuses its memory.
AGEING = Timing(seconds=0.6, warmup=0)


class Stampede(Contender):
    def __init__(self, path: Path, gateway: str = "") -> None:
        self.directory = ClusterDirectory(path)
        self.directory.require_cluster()
        self._gateway = gateway
        self._loaded: tuple[int, int] | None = None  # The number of keys, and their values' size.

    def driver(self, load: Load, timing: Timing) -> Command:
        directory = self.directory
        options = [*workload_options(load, timing), "--clients", load.clients]
        if load.interface == "etcd":
            return etcd_driver(self._gateway, Concurrency(load.clients), load, timing)
        if load.interface == "python":
            module = python_module("bench.python_driver")
            return [*enter(directory, "client"), *module, directory.path, *options]
        if load.interface == "command":
            get = [find_program("stampede"), "--dir", directory.path, "get", "--prefix", "bench/"]
            return [*python_module("bench.command_driver"), timing.seconds, *get]
        if load.batch:
            options += ["--batch", load.batch]
        if self._loaded == (load.keys, load.value_size):
            options.append("--no-load")
        self._loaded = (load.keys, load.value_size)
        return [*client_command(directory), "bench", "--json", "--announce", *options]

    def figures(self, driver: Job) -> Figures:
        spec = self._spec()
        return driver.figures() | ({"tee": spec.tee} if spec else {})

    def _spec(self) -> ClusterSpec | None:
        return load_spec(self.directory) if self.directory.spec.exists() else None

    def usage(self) -> dict[str, Usage]:
        usage = {}
        status = status_if_known(self.directory)  # A client's bundle cannot ask the hosts.
        for id, report in status.reports.items() if status else ():
            with suppress(KeyError, TypeError):  # A host may answer anything.
                transport = report.whole["transport"]
                packets = transport["packets_sent"] + transport["packets_received"]
                usage[replica_name(id)] = Usage(float(report.whole["cpu_us"]), int(packets))
        return usage

    def kill(self, victim: str) -> None:
        cluster = DevCluster(self.directory)
        status = cluster.status().as_json()
        if victim != "sequencer":
            victim = status["leader"] if victim == "leader" else fast_set_follower(status)
        cluster.kill([victim])


class Deployed(Stampede):
    is_local = False

    def describe(self) -> dict[str, str]:
        """What its cluster file says."""
        if not (spec := self._spec()):
            return {}
        return {
            "Replicas": ", ".join(replica.address for replica in spec.replicas),
            "Sequencers": ", ".join(each.kind for each in spec.sequencers) or "none",
            "Protocol": spec.protocol,
            "Transport": spec.transport,
            "Durability": spec.replication.durability,
        }


def dev_options(setup: Setup) -> Figures:
    options: Figures = {
        "durability": setup.durability,
        "tee": setup.tee,
        "transport": setup.transport,
        "replicas": setup.replicas,
        "loss": setup.loss or NEXT_TO_NO_LOSS * setup.relayed,
        "delay": setup.delay,
    }
    if setup.topology:
        options["topology"] = setup.topology
    if setup.system == "unreplicated":
        return options | {"sequencer": "none", "replicas": 1}
    if setup.system in SEQUENCERS:
        return options | {"sequencer": SEQUENCERS[setup.system]}
    return options | {"protocol": setup.system}


def require_installed(setup: Setup) -> None:
    options = dev_options(setup)
    try:
        backend = ("sequencer", "transport", "topology")
        choose_backend(DevOptions(**{name: options[name] for name in backend if name in options}))
        if setup.tee == "openenclave":
            find_enclave_image()
    except StampedeError as error:
        raise NotInstalled(str(error)) from None
    if not setup.crypto and not (NO_CRYPTO / "stampede-replica").exists():
        raise NotInstalled(f"there is no build without encryption in {NO_CRYPTO.relative_to(ROOT)}")


@contextmanager
def start_stampede(disk: Path, setup: Setup, load: Load) -> Iterator[Stampede]:
    require_installed(setup)
    options = [f"--{name}={value}" for name, value in dev_options(setup).items()]
    gateway = ""
    if load.interface == "etcd":
        built_driver()
        (gateway,) = free_addresses(1)
        options.append(f"--etcd-port={gateway.rpartition(':')[2]}")
    programs = {} if setup.crypto else NO_CRYPTO_ENVIRONMENT
    with patch.dict(os.environ, programs), dev_cluster(disk, *options) as cluster:
        if not load.controlplane:
            cluster.dev("kill", "controlplane")
        contender = Stampede(cluster.directory, gateway)
        if load.value_size == WRITES.value_size and not setup.delay:
            run(*contender.driver(replace(WRITES, keys=load.keys), AGEING))
        yield contender
