"""`stampede members`."""

from collections.abc import Collection, Sequence

import click

from stampede import bundles
from stampede.audit import describe_roster
from stampede.cli.operating import Order, give, owner_directory, replica_id, wait_option
from stampede.dev import members as dev_members
from stampede.dev.cluster import DevCluster
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.keys import KEY_BYTES
from stampede.spec import MAX_BOUND, load_spec
from stampede.state import State
from stampede.survey import members_spec

rolled_back_option = click.option(
    "--max-rolled-back",
    type=click.IntRange(0, MAX_BOUND),
    metavar="M",
    help="Of the new cluster. Unless told it follows F, or stays as it was set apart.",
)


@click.group()
def members() -> None:
    """Add, remove and replace replicas, while the cluster serves."""


@members.command("list")
def list_() -> None:
    """Show who votes, who is joining and who is leaving."""
    with State(owner_directory()) as state:
        decisions, starts = state.decisions(), state.starts()
    aim = decisions.wanted or (decisions.roster, *decisions.targets)[-1]
    click.echo(f"Voters: {describe_roster(decisions.roster)}.")
    for member in decisions.members:
        standing = "voter" if member.id in decisions.roster.ids else "joining"
        start = starts.get(member.id)
        code = f"incarnation {start.incarnation} of {start.measurement.hex()}" if start else None
        standing = standing if member.id in aim.ids else "leaving"
        click.echo(f"{member.name}  {standing:7}  {code or 'never started'}")


@members.command()
@click.argument("names", nargs=-1, type=replica_id)
@rolled_back_option
@wait_option
def add(names: Sequence[int], max_rolled_back: int | None, wait: float) -> None:
    """Add the replicas NAMES. They vote once they have caught up.

    Without NAMES it adds those that are new in the cluster file, or to a dev cluster two.
    """
    directory = owner_directory()
    _change(directory, set(names) or _candidates(directory, 2), (), max_rolled_back, wait)


@members.command()
@click.argument("names", nargs=-1, required=True, type=replica_id)
@rolled_back_option
@wait_option
def remove(names: Sequence[int], max_rolled_back: int | None, wait: float) -> None:
    """Remove the replicas NAMES for good, and rotate the keys that they have held."""
    _change(owner_directory(), (), names, max_rolled_back, wait)


@members.command()
@click.argument("old", type=replica_id)
@click.argument("new", type=replica_id, required=False)
@wait_option
def replace(old: int, new: int | None, wait: float) -> None:
    """Put the replica NEW in the place of OLD, which may be down.

    Without NEW it takes the one that is new in the cluster file, or in a dev cluster makes one.
    """
    directory = owner_directory()
    newcomers = _candidates(directory, 1) if new is None else [new]
    if len(newcomers) > 1:
        raise StampedeError("several replicas are new in the cluster file: name one after OLD")
    _change(directory, newcomers, [old], None, wait)


@members.command()
@wait_option
def abort(wait: float) -> None:
    """End the change that is under way, and go back to the old members."""
    _see_through(give(owner_directory(), "members.abort", wait))


def _candidates(directory: ClusterDirectory, in_dev: int) -> list[int]:
    with State(directory) as state:
        first = state.intentions().last_replica + 1
    if directory.is_dev:
        return list(range(first, first + in_dev))
    return [place.id for place in load_spec(directory).replicas if place.id >= first] or [first]


def _change(
    directory: ClusterDirectory,
    added: Collection[int],
    removed: Collection[int],
    max_rolled_back: int | None,
    wait: float,
) -> None:
    placed = {place.id for place in load_spec(directory).replicas}
    if not directory.is_dev and (missing := set(added) - placed):
        raise StampedeError(
            f"{replica_name(min(missing))} is not in the cluster file: give it a [[replica]] "
            "table, and `reconfigure` first"
        )
    change = {"removed": list(removed), "max_rolled_back": max_rolled_back}
    # Two commands at once must not both write a newcomer's credential.
    with DevCluster(directory).locked():
        unmade = dict.fromkeys(added, bytes(KEY_BYTES))
        give(directory, "members.check", wait, newcomers=unmade, **change)
        host_keys = {id: _make_bundle(directory, id) for id in sorted(added)}
        order = give(directory, "members.change", wait, newcomers=host_keys, **change)
    order.enacted()
    if directory.is_dev:
        _follow(directory)
    else:
        for name in map(replica_name, sorted(added)):
            click.echo(f"Copy {directory.bundle(name)} to its host, and run `replica` there.")
    _see_through(order, added, removed)


def _make_bundle(directory: ClusterDirectory, replica: int) -> bytes:
    if directory.is_dev:
        dev_members.add_host(DevCluster(directory), replica)
    spec = load_spec(directory)
    (place,) = (each for each in spec.replicas if each.id == replica)
    with State(directory) as state:
        return bundles.write_replica_bundle(directory, spec, place, state.keyring())


def _see_through(order: Order, added: Collection[int] = (), removed: Collection[int] = ()) -> None:
    if not order.finish("members", "leaving", "keys"):
        return
    _follow(order.directory)
    with State(order.directory) as state:
        roster = state.decisions().roster
    if set(added) - set(roster.ids) or set(removed) & set(roster.ids):
        raise StampedeError(f"the change was aborted: the voters are {describe_roster(roster)}")
    click.echo(f"The voters are {describe_roster(roster)}.")


def _follow(directory: ClusterDirectory) -> None:
    if directory.is_dev:
        cluster = DevCluster(directory)
        with cluster.locked():
            dev_members.follow_members(cluster)
    elif directory.client_config.exists():
        with State(directory) as state:
            bundles.write_owner_bundle(directory, members_spec(directory), state)
