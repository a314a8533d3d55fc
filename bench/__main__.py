"""The command line. Tables go to standard output, and progress to standard error."""

import json
import os
import platform
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import click

from bench import operations, resilience, suite
from bench.markdown import markdown_table
from bench.rdma import verbs_per_operation
from bench.running import Figures
from bench.stampede_cluster import SETUPS, StampedeCluster, stampede_cluster
from stampede.errors import StampedeError

COUNT = click.IntRange(min=1)
SECONDS = click.FloatRange(min=0.1)
WORKLOADS = click.Choice([*"abcdef", "write"])


@dataclass
class Run:
    disk: Path
    output: IO[str] | None
    setting: Figures = field(default_factory=dict)

    @contextmanager
    def cluster(self, setup: str, *options: str) -> Iterator[StampedeCluster]:
        with stampede_cluster(self.disk, setup, *options) as cluster:
            self.setting = {"setup": setup, "tee": cluster.status()["tee"]}
            yield cluster

    def finish(self, results: object, *tables: Sequence[Mapping[str, object]]) -> None:
        setting = {"cores": len(os.sched_getaffinity(0)), "kernel": platform.release()}
        setting |= self.setting
        click.echo(", ".join(f"{name}: {value}" for name, value in setting.items()))
        for lines in tables:
            click.echo(f"\n{markdown_table(lines)}")
        if self.output:
            json.dump({"version": 1, **setting, "results": results}, self.output, indent=1)


@click.group(context_settings={"show_default": True})
@click.option(
    "--disk",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path(__file__).parents[1] / "build/bench-data",
    help="Where the clusters keep their data.",
)
@click.option(
    "--json", "output", type=click.File("w"), help="For all but `run`: write every figure here."
)
@click.pass_context
def main(context: click.Context, disk: Path, output: IO[str] | None) -> None:
    """Measures clusters that it starts on this machine, and removes afterwards."""
    context.obj = Run(disk, output)


main.add_command(suite.run)
main.add_command(suite.report)

setup_option = click.option("--setup", type=click.Choice(list(SETUPS)), default="xdp-disk")
workload_option = click.option("--workload", type=WORKLOADS, default="a")


@main.command("operations")
@setup_option
@workload_option
@click.option(
    "--change",
    "changes",
    type=click.Choice(list(operations.CHANGES)),
    multiple=True,
    default=list(operations.CHANGES),
)
@click.option("--rate", type=COUNT, help="Operations a second, open-loop. Full load unless told.")
@click.option("--rounds", type=COUNT, default=3)
@click.pass_obj
def operate(
    run: Run, setup: str, workload: str, changes: Sequence[str], rate: int | None, rounds: int
) -> None:
    """Stalls and failures while keys, members and the enclave change under load."""
    results = []
    for change in list(changes) * rounds:
        with operations.own_programs(run.disk) as programs, run.cluster(setup) as cluster:
            results.append(operations.measure(cluster, programs, change, workload, rate))
    run.finish(results, sorted(results, key=lambda each: changes.index(each["change"])))


@main.command()
@setup_option
@workload_option
@click.option("--seconds", type=SECONDS, default=600)
@click.option("--samples", type=COUNT, default=30)
@click.pass_obj
def endurance(run: Run, setup: str, workload: str, seconds: float, samples: int) -> None:
    """Memory, disk use and outages under a long full load."""
    with run.cluster(setup) as cluster:
        results = resilience.endurance(cluster, seconds, samples, workload)
    totals = ("ops_per_s", "p99_us", "errors", "longest_stall_ms", "outages_of_100_ms")
    run.finish(results, results["samples"], [{name: results[name] for name in totals}])


@main.command()
@setup_option
@workload_option
@click.option("--seconds", type=SECONDS, default=10)
@click.option(
    "--factor",
    type=click.FloatRange(min=0.01),
    multiple=True,
    default=(0.5, 1, 1.25, 2),
    help="Offer this many times the best rate so far.",
)
@click.pass_obj
def overload(run: Run, setup: str, workload: str, seconds: float, factor: Sequence[float]) -> None:
    """Throughput when more is offered than can be served."""
    with run.cluster(setup) as cluster:
        results = resilience.overload(cluster, seconds, factor, workload)
    run.finish(results, results)


@main.command()
@setup_option
@workload_option
@click.option("--keys", type=COUNT, default=1_000_000)
@click.pass_obj
def catch_up(run: Run, setup: str, workload: str, keys: int) -> None:
    """The time for an emptied replica to catch up under load."""
    with run.cluster(setup) as cluster:
        results = resilience.catch_up(cluster, keys, workload)
    run.finish(results, [results])


@main.command()
@setup_option
@workload_option
@click.option("--transport", type=click.Choice(["rdma"]), default="rdma")
@click.option("--clients", type=COUNT, default=256)
@click.option("--seconds", type=SECONDS, default=20)
@click.pass_obj
def verbs(run: Run, /, setup: str, transport: str, **load: Any) -> None:
    """Work requests and doorbells for each operation over RDMA."""
    with run.cluster(setup, "--transport", transport) as cluster:
        results = verbs_per_operation(cluster, **load)
    run.finish(results, results)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that clusters are taken down.
    try:
        main()
    except StampedeError as error:
        sys.exit(f"bench: {error}")
