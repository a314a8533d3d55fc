"""`stampede backup` and `restore`."""

from pathlib import Path
from typing import Any

import click

from stampede.backup import Backup, take_backup, verify_backup
from stampede.cli import cluster_directory, named_directory
from stampede.cli.dev import bring_up, replication_options, those_given
from stampede.dev import restore as restoring
from stampede.errors import StampedeError
from stampede.state import State, read_root_key
from stampede.survey import cluster_status

file_argument = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
root_key_option = click.option(
    "--root-key",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A copy of controlplane/root.key, if the cluster's directory is not at hand.",
)


@click.command()
@file_argument
@click.option("--verify", is_flag=True, help="Check a backup that exists, and take none.")
@root_key_option
def backup(file: Path, verify: bool, root_key: Path | None) -> None:
    """Write an encrypted backup to FILE, while the cluster serves.

    Only controlplane/root.key opens it, so keep a copy of that somewhere else.
    """
    if verify:
        key = read_root_key(root_key or cluster_directory().root_key)
        click.echo(f"{file} is intact: {_describe(verify_backup(file, key))}.")
        return
    if root_key:
        raise click.UsageError("--root-key goes with --verify")
    directory = cluster_directory()
    status = cluster_status(directory)
    if status.spec.replication.durability == "memory":
        raise StampedeError("a backup is taken from disk, and this cluster has --durability memory")
    if outage := status.outage():
        raise StampedeError(outage)
    with State(directory) as state:
        taken = take_backup(directory, state, sorted(status.reports), file)
    click.echo(f"Wrote and verified {file}: {_describe(taken)}.")


@click.command()
@file_argument
@root_key_option
@replication_options
def restore(file: Path, root_key: Path | None, **options: Any) -> None:
    """Replace the cluster's data by the backup in FILE.

    Writes since the backup are given up. The restored cluster has new keys, which fences the old
    one: its replicas, disks and clients are refused. A cluster that was up is started again.

    With --root-key the directory may be empty, and the other options shape the new cluster.
    """
    directory = named_directory()
    key = read_root_key(root_key) if root_key else None
    restored, was_up = restoring.restore(directory, file, key, those_given(options))
    click.echo(f"Restored {file}: {_describe(restored)}. Clients need the new client.key.")
    if was_up:
        bring_up(directory, {})
    else:
        click.echo("`dev up` starts the cluster.")


def _describe(backup: Backup) -> str:
    return f"{backup.size:,} bytes, with all writes up to slot {backup.mark.slot}"
