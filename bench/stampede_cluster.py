"""A dev cluster that lasts for one measurement, driven through the `stampede` command."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.running import Figures, Job, run, scratch_directory
from stampede.dev.cluster import DevCluster
from stampede.directory import ClusterDirectory
from stampede.programs import find_program

SEQUENCERS = {"xdp": "xdp", "host-only": "none", "software": "software", "bmv2": "bmv2"}

# Each setup's name, such as "xdp-disk" or "host-only-memory-openenclave", and its `dev up` options.
SETUPS = {
    f"{path}-{durability}{suffix}": (
        *("--sequencer", sequencer),
        *("--durability", durability),
        *("--tee", tee),
    )
    for suffix, tee in (("", "simulated"), ("-openenclave", "openenclave"))
    for durability in ("disk", "memory")
    for path, sequencer in SEQUENCERS.items()
}


@dataclass(frozen=True)
class StampedeCluster:
    directory: Path

    def _command(self, *arguments: object) -> list[object]:
        return [find_program("stampede"), "--dir", self.directory, *arguments]

    def dev(self, *arguments: object) -> None:
        run(*self._command("dev", *arguments))

    def status(self) -> Figures:
        return dict(json.loads(run(*self._command("status", "--json"))))

    def load(self, keys: int) -> None:
        run(*self._command("bench", "--keys", keys, "--seconds", 0))

    def start_bench(self, *options: object) -> Job:
        return Job(self._command("bench", "--json", *options))

    def bench(self, *options: object) -> Figures:
        with self.start_bench(*options) as job:
            return job.figures()


@contextmanager
def dev_cluster(disk: Path, *options: object) -> Iterator[StampedeCluster]:
    with scratch_directory(disk) as scratch:
        cluster = StampedeCluster(scratch / "cluster")
        try:
            cluster.dev("up", *options)
            yield cluster
        finally:
            if cluster.directory.exists():
                DevCluster(ClusterDirectory(cluster.directory)).down()


def stampede_cluster(
    disk: Path, setup: str, *options: object
) -> AbstractContextManager[StampedeCluster]:
    return dev_cluster(disk, *SETUPS[setup], *options)


def fast_set_follower(status: Figures) -> str:
    leader = status["replicas"][status["leader"]]
    return next(f"replica-{id}" for id in leader["fast_set"] if id != leader["replica"])
