"""`stampede init` and `reconfigure`."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from stampede import bundles
from stampede.backup import stage_restore
from stampede.cli import named_directory
from stampede.cli.operating import owner_directory
from stampede.cluster_file import read_cluster_file
from stampede.decisions import MAX_MEMBERS
from stampede.directory import ClusterDirectory, replica_name
from stampede.errors import StampedeError
from stampede.files import sync_directory
from stampede.keys import Keyring
from stampede.spec import ClusterSpec, ReplicaSpec, load_spec
from stampede.state import State, new_cluster_id, read_root_key

FILE = click.Path(dir_okay=False, path_type=Path)
DEV_WARNING = "This is a dev cluster: it accepts simulated enclaves, which protect nothing."


@click.command()
@click.argument("file", type=FILE)
@click.option("--check", is_flag=True, help="Only check FILE.")
@click.option("--from-backup", "backup", type=FILE, help="Start with this backup's data.")
@click.option("--root-key", type=FILE, help="With --from-backup, the key that opens it.")
def init(file: Path, check: bool, backup: Path | None, root_key: Path | None) -> None:
    """Make a cluster from the cluster file FILE: its root key, and a bundle for each host."""
    if bool(backup) != bool(root_key):
        raise click.UsageError("--from-backup and --root-key go together")
    spec = read_cluster_file(file)
    if backup and spec.replication.durability == "memory":
        raise StampedeError('a backup is restored to disks, and durability = "memory" has none')
    if backup and (moved := [it for it in spec.replicas if it.data != ReplicaSpec.data]):
        raise StampedeError(
            f"the backup goes into each bundle's data/, where {moved[0].name} would not look: "
            "leave `data` out, and mount its disk there or link to it"
        )
    click.echo(_summary(spec))
    if check:
        return
    directory = named_directory()
    key = read_root_key(root_key) if root_key else None
    made = ("hosts", "client", "controlplane")
    for taken in (directory.spec, directory.dev_options, *(directory.path / it for it in made)):
        if os.path.lexists(taken):
            raise StampedeError(
                f"{taken} exists, and `init` replaces nothing: use another directory, or to change "
                "a cluster, `reconfigure`"
            )
    directory.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.path, prefix=".init-") as scratch:
        _found(ClusterDirectory(Path(scratch)), spec, key, backup)
        for path in Path(scratch).rglob("*"):
            sync_directory(path)  # A file too.
        for name in made:
            Path(scratch, name).rename(directory.path / name)
    sync_directory(directory.path)
    click.echo(f"{directory.controlplane}  for the owner's machine; it holds the root key")
    for host in spec.host_names:
        click.echo(f"{directory.bundle(host)}  for that host")
    click.echo(f"{directory.client}  for an application; it may read and write every key")


def _found(
    directory: ClusterDirectory, spec: ClusterSpec, root_key: bytes | None, backup: Path | None
) -> None:
    bundles.found_cluster(directory, spec, root_key)
    with State(directory) as state:
        if backup:
            keyring = Keyring(state.root_key, new_cluster_id())
            with stage_restore(directory, keyring, state.decisions().ids, backup) as staged:
                staged.install(state.cluster().id)
                state.start_generation(keyring.cluster_id, staged.backup.mark)
        state.open_to_clients()
        bundles.write_owner_bundle(directory, spec, state)


@click.command()
@click.argument("file", type=FILE)
def reconfigure(file: Path) -> None:
    """Take a changed cluster file: new places, sequencers, policy or schedule.

    It changes no membership: `members` does that. Each host's new settings are left in hosts/.
    """
    directory = owner_directory()
    if directory.is_dev:
        raise StampedeError("`dev up` writes this cluster's file: give it other options instead")
    old = load_spec(directory)
    spec = read_cluster_file(file, old)
    with State(directory) as state:
        missing = sorted(state.hosts().keys() - {replica.id for replica in spec.replicas})
        if missing and state.cluster().standing != "restored":  # Whose members may have left.
            raise StampedeError(
                f"{file} lacks {replica_name(missing[0])}, which is a member: put it back, with "
                f"id = {missing[0]}, until `members` has removed it"
            )
        spec = bundles.reconfigure(directory, spec)
        if directory.client_config.exists():
            # With those that are about to join, which may soon be all that is left.
            decisions = state.decisions()
            places = [
                it
                for it in spec.replicas
                if it.id in decisions.ids or it.id > decisions.last_replica
            ]
            present = replace(spec, replicas=tuple(places[:MAX_MEMBERS]))
            bundles.write_owner_bundle(directory, present, state)
    click.echo(f"The cluster now follows {file}.")
    for name in _outdated_hosts(old, spec):
        click.echo(f"Copy {directory.bundle(name)}/*.json to {name}'s bundle, and restart it.")
    for name in (each.name for each in spec.sequencers if each.enrolled_in == spec.edition):
        click.echo(f"Copy {directory.bundle(name)} to its host, and run `sequencer` there.")
    if spec.controlplane != old.controlplane:
        click.echo("Restart the control plane.")
    if (spec.group_address, spec.transport) != (old.group_address, old.transport):
        click.echo("Give each client its bundle again, with `clients export`.")


def _outdated_hosts(old: ClusterSpec, new: ClusterSpec) -> list[str]:
    def shared(spec: ClusterSpec) -> object:
        network = spec.controlplane.address, spec.group_address, spec.transport
        return network, spec.tee, spec.enclave_image

    def own(spec: ClusterSpec) -> dict[str, object]:
        settings: dict[str, object] = {each.name: each for each in spec.sequencers}
        return settings | {
            it.name: (it.listen, it.data, it.metrics, it.rdma) for it in spec.replicas
        }

    everyone, before = shared(old) != shared(new), own(old)
    return [
        name
        for name, now in own(new).items()
        if name in before and (everyone or before[name] != now)
    ]


def _summary(spec: ClusterSpec) -> str:
    replication = spec.replication
    order = ", ".join(f"{each.name} ({each.kind})" for each in spec.sequencers) or "none"
    lines = [
        f"Replicas: {len(spec.replicas)}, of which F={replication.max_crashed} may crash; "
        f"durability {replication.durability}, protocol {spec.protocol}, tee {spec.tee}.",
        f"Sequencers: {order}.",
    ]
    if trade := replication.trade():
        lines.append(f"Early acknowledgement is on: {trade}.")
    return "\n".join([*lines, *[DEV_WARNING] * spec.dev])
