"""`stampede leader` and `sequencer switch`."""

import time

import click

from stampede.cli.operating import POLL_SECONDS, give, owner_directory, replica_id, wait_option
from stampede.directory import replica_name
from stampede.errors import StampedeError
from stampede.link.operator import call

STAMP_SECONDS = 30


@click.group()
def leader() -> None:
    """Choose the leader."""


@leader.command()
@click.argument("name", type=replica_id)
@wait_option
def move(name: int, wait: float) -> None:
    """Have the replica NAME lead. A later failure may move the lead again."""
    directory = owner_directory()
    if not give(directory, "leader.move", wait, replica=name).finish("leader"):
        return
    if call(directory, "progress")["leader"] != name:
        raise StampedeError(f"{replica_name(name)} did not take the lead: see `status`")
    click.echo(f"{replica_name(name)} leads.")


@click.command()
@click.argument("name")
@wait_option
def switch(name: str, wait: float) -> None:
    """Have the sequencer NAME stamp, in a new epoch. The one in use becomes a standby."""
    directory = owner_directory()
    if not give(directory, "sequencer.switch", wait, name=name).finish():
        return
    deadline = time.monotonic() + min(wait, STAMP_SECONDS)
    while (progress := call(directory, "progress"))["leader_epoch"] != progress["epoch"]:
        if time.monotonic() > deadline:
            raise StampedeError(
                f"{name} has the new epoch, but no stamp of it reaches the replicas, so they serve "
                "host-only: route the group's address to it, or switch back"
            )
        time.sleep(POLL_SECONDS)
    if progress["sequencer"] != name:
        raise StampedeError(f"{name} failed, and {progress['sequencer']} stamps: see `status`")
    click.echo(f"{name} stamps, in epoch {progress['epoch']}.")
