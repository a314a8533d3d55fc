"""`stampede clients`."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stampede import bundles
from stampede.audit import describe_access, describe_time
from stampede.changes import check_client_name
from stampede.cli.operating import give, owner_directory, wait_option
from stampede.decisions import Client
from stampede.directory import CLIENT_CONFIG, CLIENT_KEY, CLIENT_STATE, ClusterDirectory
from stampede.errors import StampedeError
from stampede.governance import Permission
from stampede.state import State
from stampede.survey import members_spec

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where its bundle goes. DIRECTORY/clients/NAME unless told.",
)


def _prefix_option(name: str, may: str) -> Callable[[Any], Any]:
    return click.option(name, multiple=True, metavar="PREFIX", help=f"It may {may}. Repeatable.")


@click.group()
def clients() -> None:
    """Issue, list and revoke the clients that may connect."""


@clients.command()
@click.argument("name")
@_prefix_option("--read", "read, watch and compare the keys that start with this")
@_prefix_option("--write", "put and delete them")
@_prefix_option("--read-write", "do both")
@click.option("--full", is_flag=True, help="It may do anything, to every key and lease.")
@out_option
@wait_option
def issue(
    name: str,
    read: tuple[str, ...],
    write: tuple[str, ...],
    read_write: tuple[str, ...],
    full: bool,
    out: Path | None,
    wait: float,
) -> None:
    """Make the client NAME, and write its bundle.

    Its permissions never change: to alter them, issue another client and revoke this one.
    """
    readable, writable = {*read, *read_write}, {*write, *read_write}
    if full == bool(readable | writable):
        raise click.UsageError("give either --full, or some of --read, --write and --read-write")
    if "" in readable | writable:  # As a rule a shell variable that was not set.
        raise click.UsageError("an empty prefix would cover every key: for that, use --full")
    permissions = [
        Permission(os.fsencode(prefix), prefix in readable, prefix in writable)
        for prefix in sorted(readable | writable)
    ]
    directory = owner_directory()
    into = _bundle_path(directory, name, out)
    order = give(directory, "clients.issue", wait, name=name, permissions=permissions or None)
    order.enacted()
    client = _write_bundle(directory, name, into)
    order.finish()
    click.echo(f"Issued {name}: {describe_access(client)}. Its bundle is {into}.")


@clients.command()
@click.argument("name")
@out_option
def export(name: str, out: Path | None) -> None:
    """Write the bundle of the client NAME again, with the replicas' present addresses."""
    directory = owner_directory()
    into = _bundle_path(directory, name, out)
    _write_bundle(directory, name, into)
    click.echo(f"The bundle of {name} is {into}.")


@clients.command()
@click.argument("name")
@wait_option
def revoke(name: str, wait: float) -> None:
    """Shut the client NAME out, and rotate the keys that it has held."""
    if give(owner_directory(), "clients.revoke", wait, name=name).finish("keys"):
        click.echo(f"Revoked {name}: no key that it has held works any more.")


@clients.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array.")
def list_(as_json: bool) -> None:
    """Show each client and what it may do."""
    with State(owner_directory()) as state:
        issued = state.decisions().clients
    if as_json:
        click.echo(json.dumps(list(map(_as_json, issued)), indent=2))
        return
    width = max((len(client.name) for client in issued), default=0)
    for each in issued:
        click.echo(f"{each.name:{width}}  {describe_time(each.issued)}  {describe_access(each)}")


def _as_json(client: Client) -> dict[str, object]:
    granted = client.permissions or ()
    return {
        "name": client.name,
        "id": client.id,
        "issued": describe_time(client.issued),
        "full": client.permissions is None,
        "read": [os.fsdecode(each.prefix) for each in granted if each.read],
        "write": [os.fsdecode(each.prefix) for each in granted if each.write],
    }


def _bundle_path(directory: ClusterDirectory, name: str, out: Path | None) -> Path:
    """Never one where files could be lost: a bundle that is written again loses nothing."""
    check_client_name(name)
    if out is None:
        return directory.path / "clients" / name
    present = {path.name for path in out.iterdir()} if out.exists() else set()
    if others := present - {CLIENT_CONFIG, CLIENT_KEY, CLIENT_STATE}:
        raise StampedeError(f"{out} holds {min(others)}: a bundle needs a directory of its own")
    if not out.absolute().parent.is_dir():
        raise StampedeError(f"cannot write {out}: {out.parent} is not a directory")
    return out


def _write_bundle(directory: ClusterDirectory, name: str, into: Path) -> Client:
    with State(directory) as state:
        state.require_standing()
        client, keyring = state.decisions().client(name), state.keyring()
    key = keyring.identity_key(client.id)
    bundles.write_client_bundle(into, members_spec(directory), keyring.cluster_id, client.id, key)
    return client
