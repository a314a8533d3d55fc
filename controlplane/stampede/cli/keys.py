"""`stampede keys`."""

import click

from stampede.cli.operating import give, owner_directory, wait_option
from stampede.state import State


@click.group()
def keys() -> None:
    """Manage the cluster's keys."""


@keys.command()
@wait_option
def rotate(wait: float) -> None:
    """Replace the stamp, channel, client and disk keys, while the cluster serves.

    Clients keep their key files: they get their new traffic keys from the replicas.
    """
    directory = owner_directory()
    if not give(directory, "keys.rotate", wait).finish("keys", "disks"):
        return
    with State(directory) as state:
        decisions = state.decisions()
    generation = decisions.keys.current.number
    click.echo(f"The keys are of generation {generation}, and the older ones are retired.")
    for member in decisions.members:
        if member.disk_floor < generation:
            click.echo(f"{member.name} is down: its old disk key is retired once it is back.")
