"""`dev up`: makes a cluster or brings one back, and waits until it serves."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stampede import bundles
from stampede.dev.cluster import POLL_SECONDS, DevCluster
from stampede.dev.layout import describe, make_network
from stampede.dev.namespaces import NETWORK, holder, load_network, record_client_network
from stampede.dev.options import Backend, DevOptions, choose_backend
from stampede.dev.parts import GATEWAY, make_parts, network_command, part_names
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.files import write_file, write_json
from stampede.spec import PACKET_BYTES, ClusterSpec, Replication
from stampede.state import State
from stampede.status import ClusterStatus

# How long the cluster may stand still before we report what it is waiting for.
PATIENCE_SECONDS = 20
ROLLBACK_PATIENCE_SECONDS = 1
LOADING_SECONDS = 600
LOADING_ROLES = ("attesting", "recovering", "catching-up")

Say = Callable[[str], None]


def up(directory: ClusterDirectory, given: dict[str, Any], say: Say) -> ClusterStatus:
    """Options that are not `given` keep their values from the last time."""
    cluster = DevCluster(directory)
    if not directory.path.exists():
        choose_backend(DevOptions().updated(given))  # A refusal leaves no directory.
        directory.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not directory.path.is_dir():
        raise StampedeError(f"{directory.path} is not a directory")
    with cluster.locked():
        previous = previous_options(cluster)
        options = (previous or DevOptions()).updated(given)
        if previous and _is_up(cluster):
            if options != previous:
                raise StampedeError("the cluster is up with other options: `dev down` it first")
        else:
            _start_afresh(cluster, options, say)
        try:
            parts = cluster.parts()
            for name in part_names(cluster.spec(), options):
                if name != GATEWAY:
                    cluster.launch(name, parts[name])
            status = _wait_until_settled(cluster)
        except BaseException:
            if not _in_use(directory):
                cluster.down()
            raise
        _open(cluster, status)
        if options.etcd_port:
            cluster.start([GATEWAY])
        return status


def previous_options(cluster: DevCluster) -> DevOptions | None:
    """None for a directory that is free for a new cluster."""
    directory = cluster.directory
    if directory.dev_options.exists():
        return cluster.options()
    for path in [
        directory.spec,
        directory.cluster_file,
        directory.run,
        directory.logs,
        *directory.belongings(),
    ]:
        if path.exists():
            raise StampedeError(
                f"{directory.path} is no dev cluster, and {path.name} is in the way"
            )
    return None


def _in_use(directory: ClusterDirectory) -> Replication | None:
    """The settings of the cluster that is here, if it may hold data.

    An empty disk never means a new cluster: only the control plane's own record does.
    """
    traces = [directory.state, directory.client_config, *directory.path.glob("replica-*/data/*")]
    if not any(path.exists() for path in traces):
        return None
    with State(directory) as state:
        cluster = state.cluster()
    return cluster.replication if cluster.opened else None


def _forget(directory: ClusterDirectory) -> None:
    """In an order that can be run again after a crash."""
    for path in directory.belongings():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _is_up(cluster: DevCluster) -> bool:
    living = cluster.processes.living()
    if not any(name.startswith("replica-") for name in living):
        return False
    return all(holder(node) in living for node in load_network(cluster.directory).plan.nodes)


def _start_afresh(cluster: DevCluster, options: DevOptions, say: Say) -> None:
    """Every check comes before the first change."""
    directory = cluster.directory
    backend = choose_backend(options)
    used = _in_use(directory)
    kept = cluster.spec() if used and used.durability == "disk" else None
    if kept:
        _require_fit(kept, options)
    ids = [replica.id for replica in kept.replicas] if kept else range(options.replicas)
    network = make_network(options, backend, ids)
    text, spec = describe(directory, options, backend.sequencer, network, kept)
    parts = make_parts(directory, options, spec, network.plan)
    _announce(options, backend, say)

    cluster.down()
    if not kept:
        _forget(directory)
        if used:
            say("The last cluster here was in memory: this is a new, empty one with new keys.")
    write_json(directory.dev_options, options)
    write_file(directory.cluster_file, text.encode(), durable=False)
    for path in (directory.run, directory.logs):
        path.mkdir(mode=0o700, exist_ok=True)
    write_json(directory.network, network, durable=False)
    try:
        if not network.plan.on_loopback:
            cluster.processes.spawn(NETWORK, network_command(directory))
        if kept:
            with State(directory) as state:
                bundles.write_owner_bundle(directory, bundles.reconfigure(directory, spec), state)
        else:
            bundles.found_cluster(directory, spec)
        if not network.plan.on_loopback:
            cluster.wait_for(NETWORK, lambda: bool(load_network(directory).namespaces))
        record_client_network(directory)
        if len(spec.sequencers) > 1:  # So that the first is there to be chosen.
            cluster.start([sequencer.name for sequencer in spec.sequencers])
        cluster.start([name for name in parts if not name.startswith(("replica-", GATEWAY))])
    except BaseException:
        cluster.down()
        raise


def _require_fit(spec: ClusterSpec, options: DevOptions) -> None:
    """The cluster file's reader checks these too, but cannot name the options."""
    made = spec.replication
    if other := options.difference(made, spec.protocol):
        way = "`members`" if other.startswith("--replicas") else "`backup` and `restore` into one"
        raise StampedeError(
            f"this cluster was made with {other}, which cannot change: "
            f"use another directory, or {way}"
        )
    if made.packet_bytes > PACKET_BYTES[options.transport]:
        raise StampedeError(
            f"this cluster's log holds packets of {made.packet_bytes} bytes, too large for "
            f"--transport {options.transport}: use another directory"
        )
    if options.tee == "openenclave" and made.heap_bytes is None:
        raise StampedeError(
            "this cluster's store was not sized for an enclave's heap: "
            "`backup` it, and `restore --tee openenclave` into an empty directory"
        )


def _announce(options: DevOptions, backend: Backend, say: Say) -> None:
    if backend.fell_back:
        say(f"{backend.fell_back} for XDP: using the software sequencer on loopback.")
    if trade := options.replication().trade():
        say(f"Early acknowledgement is on: {trade}.")
    if options.loss:
        say(f"Each host's link loses {options.loss:g}% of packets.")
    if options.delay:
        say(f"Packets are delayed by {options.delay} us from host to host.")


def _status_without_gateway(cluster: DevCluster) -> ClusterStatus:
    """The gateway is a client, so it starts once the cluster is open to those."""
    status = cluster.status()
    return replace(status, parts={name: it for name, it in status.parts.items() if name != GATEWAY})


def _wait_until_settled(cluster: DevCluster) -> ClusterStatus:
    started = still_since = time.monotonic()
    rolled_back_before = False
    heard: set[int] = set()
    while not (status := _status_without_gateway(cluster)).settled:
        for name in status.parts:
            cluster.require_alive(name)
        now = time.monotonic()
        loading = any(report.role in LOADING_ROLES for report in status.reports.values())
        heard |= set(status.reports)
        loading |= any(  # Loading an enclave comes before a replica's first answer.
            replica.id not in heard and status.parts[replica.name] == "running"
            for replica in status.spec.replicas
        )
        if status.rolled_back > rolled_back_before or (loading and now < started + LOADING_SECONDS):
            still_since = now
        rolled_back_before |= status.rolled_back
        patience = ROLLBACK_PATIENCE_SECONDS if status.rolled_back else PATIENCE_SECONDS
        if now > still_since + patience:
            break
        time.sleep(POLL_SECONDS)
    if outage := status.outage():
        raise StampedeError(outage)
    return status


def _open(cluster: DevCluster, status: ClusterStatus) -> None:
    """No client has a key until the cluster is on record as one that may hold data."""
    with State(cluster.directory) as state:
        if not state.cluster().opened:
            state.open_to_clients()
        if not cluster.directory.client_config.exists():
            bundles.write_owner_bundle(cluster.directory, status.spec, state)
