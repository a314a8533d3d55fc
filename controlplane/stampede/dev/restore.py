"""Replaces a dev cluster by its next generation, which starts from a backup."""

from pathlib import Path
from typing import Any

from stampede import bundles
from stampede.backup import Backup, stage_restore, verify_backup
from stampede.dev.cluster import DevCluster
from stampede.dev.layout import describe, make_network
from stampede.dev.options import Backend, DevOptions
from stampede.dev.up import previous_options
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import write_json
from stampede.keys import Keyring
from stampede.state import State, new_cluster_id


def restore(
    directory: ClusterDirectory, source: Path, root_key: bytes | None, given: dict[str, Any]
) -> tuple[Backup, bool]:
    """Also says whether the cluster was up. It stops only once the whole backup has been read."""
    cluster = DevCluster(directory)
    if not directory.is_dev and directory.spec.exists():
        raise StampedeError(
            "this cluster's disks are on other machines: restore with `init --from-backup`"
        )
    if not directory.is_dev:
        _found(cluster, source, root_key, DevOptions().updated(given))
    with cluster.locked(), State(directory) as state:
        options = cluster.options()
        replication = state.cluster().replication
        if replication.durability == "memory":
            raise StampedeError("this cluster has no disks: restore into an empty directory")
        if root_key not in (None, state.root_key):
            raise StampedeError(
                "this cluster has another root key: restore into an empty directory"
            )
        asked = options.updated(given)
        if asked.tee != options.tee or asked.difference(replication, options.protocol):
            raise StampedeError("this cluster has other settings: restore into an empty directory")
        successor = Keyring(state.root_key, new_cluster_id())
        with stage_restore(directory, successor, state.intentions().roster.ids, source) as staged:
            was_up = bool(cluster.processes.living())
            cluster.down()
            staged.install(state.cluster().id)
            state.start_generation(successor.cluster_id, staged.backup.mark)
            return staged.backup, was_up


def _found(cluster: DevCluster, source: Path, root_key: bytes | None, options: DevOptions) -> None:
    directory = cluster.directory
    if root_key is None:
        raise StampedeError(
            f"there is no cluster in {directory.path}: to restore there, give --root-key "
            "with the controlplane/root.key of the cluster that was backed up"
        )
    verify_backup(source, root_key)
    network = make_network(options, Backend("none", "loopback"), range(options.replicas))
    _, spec = describe(directory, options, "none", network, None)  # Until `dev up` lays it out.
    directory.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with cluster.locked():
        if previous_options(cluster) is None:
            write_json(directory.dev_options, options)
            bundles.found_cluster(directory, spec, root_key)
