"""Runs stampede-client on the cluster's client host."""

import click

from stampede.dev.namespaces import enter
from stampede.directory import ClusterDirectory
from stampede.programs import find_program

timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0.001, 3600),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the cluster.",
)


def client_command(directory: ClusterDirectory) -> list[str]:
    command = [str(find_program("stampede-client")), "--config", str(directory.client_config)]
    return [*enter(directory, "client"), *command]
