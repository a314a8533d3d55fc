"""`stampede upgrade`."""

from pathlib import Path

import click

from stampede.cli.operating import give, owner_directory, wait_option
from stampede.daemon.provisioning import measure
from stampede.errors import StampedeError
from stampede.spec import load_spec
from stampede.state import State


@click.command()
@click.argument(
    "image", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--abort", is_flag=True, help="Stop the upgrade. Both enclaves stay allowed.")
@wait_option
def upgrade(image: Path | None, abort: bool, wait: float) -> None:
    """Roll out the enclave in IMAGE, one replica at a time, and then retire the old one.

    Install it on each host first. Without IMAGE it is the enclave that is installed here.
    """
    directory = owner_directory()
    if abort:
        if image:
            raise click.UsageError("--abort takes no IMAGE")
        give(directory, "upgrade.abort", wait).enacted()
        click.echo("The upgrade has stopped. Each replica may run either enclave.")
        return
    measurements = measure(load_spec(directory), image)
    order = give(directory, "upgrade.begin", wait, measurements=measurements)
    click.echo(f"Rolling out {measurements[0].hex()}.")
    if not order.finish("upgrade", "leader", "keys"):
        return
    with State(directory) as state:
        starts = state.starts()
        if any(starts[id].measurement not in measurements for id in state.decisions().ids):
            raise StampedeError("the upgrade was aborted")
    click.echo("Every replica runs it, and any enclave that they ran before is retired.")
