"""`stampede bench`."""

from typing import Any

import click

from stampede.cli import cluster_directory, fail, hand_over
from stampede.cli.client import client_command, timeout_option
from stampede.dev.processes import ProcessTable
from stampede.survey import status_if_known


@click.command()
@click.option(
    "--workload",
    type=click.Choice(["a", "b", "c", "d", "e", "f", "write"]),
    help="One of YCSB's mixes, or only writes. b unless told.",
)
@click.option("--value-size", type=int, metavar="BYTES", help="256 unless told.")
@click.option("--keys", type=int, metavar="N", help="Drawn by Zipf's law. 10,000 unless told.")
@click.option("--clients", type=int, metavar="N", help="Operations in flight. 1,024 unless told.")
@click.option("--batch", type=int, metavar="B", help="At most B operations to a packet.")
@click.option("--rate", type=float, metavar="R", help="Send R operations a second, open-loop.")
@click.option("--seconds", type=float, metavar="S", help="10 unless told.")
@click.option("--warmup", type=float, metavar="S", help="Seconds left unmeasured. 1 unless told.")
@click.option("--no-load", is_flag=True, help="The keys are there from an earlier run.")
@click.option("--seed", type=int, metavar="N", help="Repeat a run's choice of operations.")
@click.option("--json", is_flag=True, help="Print one JSON object.")
@timeout_option
def bench(timeout: float, **options: Any) -> None:
    """Measure throughput and latency. It writes keys of its own to the cluster."""
    directory = cluster_directory()
    status = status_if_known(directory)
    if status and (status.down or status.rolled_back):
        fail(str(status.outage()))
    command = [*client_command(directory), "--timeout", str(timeout), "bench"]
    for name, value in options.items():  # The client holds their defaults and limits.
        option = f"--{name.replace('_', '-')}"
        if value is True:
            command.append(option)
        elif value is not None and value is not False:
            command.append(f"{option}={value}")
    for name, process in ProcessTable(directory).living().items():  # Only a dev cluster has any.
        if name.startswith("replica-"):
            command.append(f"--replica-pid={process.pid}")
    hand_over(command)
