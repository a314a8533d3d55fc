"""`stampede controlplane backup` and `controlplane restore`."""

from pathlib import Path

import click

from stampede import bundles
from stampede.cli import named_directory
from stampede.cli.operating import owner_directory
from stampede.cluster_file.values import digest
from stampede.state import LAST_ERA, read_root_key
from stampede.state_backup import Trust, back_up_state, restore_state

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=FILE)
def backup(file: Path) -> None:
    """Write the control plane's state to FILE, encrypted. The control plane may be running.

    Only root.key opens it, so keep a copy of that somewhere else.
    """
    back_up_state(owner_directory(), file)
    click.echo(f"Wrote and verified {file}.")


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--root-key", type=FILE, help="A copy of root.key, if the directory has none.")
@click.option(
    "--without-cluster",
    "era",
    type=click.IntRange(1, LAST_ERA),
    metavar="ERA",
    help="Start enclaves before the cluster has been read, in an era that it has never had. "
    "Each restore has used one.",
)
@click.option(
    "--measurement",
    "measurements",
    type=digest,
    multiple=True,
    metavar="HEX",
    help="With --without-cluster, the enclave that the replicas ran last. No other may start.",
)
def restore(
    file: Path | None, root_key: Path | None, era: int | None, measurements: tuple[str, ...]
) -> None:
    """Bring back a stopped control plane from the backup in FILE, however old.

    At its next start it reads all later decisions from the cluster, which must be serving, and
    shuts its predecessor out. Without FILE it does that with the state that is here.

    A cluster that is down too cannot start without a control plane. --without-cluster then trusts
    your era and measurement, and the backup's members, disk keys and newest commit. Make sure
    first that no replica runs that has been removed since.
    """
    if bool(era) != bool(measurements):
        raise click.UsageError("--without-cluster and --measurement go together")
    trust = Trust(era, tuple(map(bytes.fromhex, measurements))) if era else None
    directory = named_directory()
    key = restore_state(directory, file, read_root_key(root_key) if root_key else None, trust)
    bundles.write_own_credentials(directory, key)
    start = "dev start controlplane" if directory.is_dev else "stampede controlplane"
    click.echo(f"Restored. `{start}` starts it, and it takes over once it has read the cluster.")
