"""`stampede dev`."""

import math
import os
from collections.abc import Callable, Sequence
from typing import Any, get_args

import click

from stampede.cli import cluster_directory, hand_over, named_directory
from stampede.dev.cluster import DevCluster
from stampede.dev.namespaces import MARK_VARIABLE, enter, load_network
from stampede.dev.options import SequencerKind, Topology
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.spec import MAX_BOUND, MAX_REPLICAS, PROTOCOLS, Durability, Schedule, Tee, Transport

MAX_DELAY_US = 100_000


def _choice(name: str, kind: object, help: str) -> Callable[[Any], Any]:
    return click.option(name, type=click.Choice(get_args(kind)), help=help)


def _a_number(_context: click.Context, _parameter: click.Parameter, value: float | None) -> Any:
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number")
    return value


def _a_period(_context: click.Context, _parameter: click.Parameter, value: str | None) -> Any:
    if value is not None:
        from stampede.cluster_file.values import period

        try:
            period(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return value


def _a_protocol(_context: click.Context, _parameter: click.Parameter, value: str | None) -> Any:
    from stampede.cluster_file.values import protocol_name

    try:
        return None if value is None else protocol_name(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def replication_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those that matter when a cluster is made."""
    options = [
        click.option("--replicas", type=click.IntRange(1, MAX_REPLICAS), help="3 unless told."),
        click.option(
            "--max-rolled-back",
            type=click.IntRange(0, MAX_BOUND),
            metavar="M",
            help="How many hosts may lose or roll back their disks with no acknowledged write "
            "lost. F crashes are survived, where replicas = max(M, F) + F + 1. M = F unless told.",
        ),
        click.option(
            "--early-acks",
            type=click.IntRange(0, MAX_BOUND),
            metavar="K",
            help="For each write, K replicas acknowledge before their disks do. That hides a "
            "slow disk, and spends K of M: after a power loss only M - K more hosts may have lost "
            "state.",
        ),
        click.option(
            "--protocol",
            callback=_a_protocol,
            metavar=f"[{'|'.join(PROTOCOLS)}]",
            help="Fixed when the cluster is made. See docs/protocols.md.",
        ),
        _choice("--sync-schedule", Schedule, "Whose turn it is to acknowledge early."),
        _choice("--tee", Tee, "A simulated enclave protects nothing from this machine's root."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def those_given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def bring_up(directory: ClusterDirectory, given: dict[str, Any]) -> None:
    from stampede.dev.up import up

    status = up(directory, given, click.echo)
    click.echo(status.headline())
    if port := DevCluster(directory).options().etcd_port:
        click.echo(f"etcd's API is on http://127.0.0.1:{port}, open to every user of this machine.")
    for wait in status.waiting_for():
        click.echo(f"Waiting for: {wait}")


def _dev_directory() -> ClusterDirectory:
    directory = cluster_directory()
    if not directory.is_dev:
        raise StampedeError(f"`dev up` did not make {directory.path}, so `dev` runs none of it")
    return directory


@click.group()
def dev() -> None:
    """Run a whole cluster on this machine."""


@dev.command()
@replication_options
@_choice("--sequencer", SequencerKind, "Without root's privileges the default is software.")
@_choice("--topology", Topology, "Without root's privileges the default is loopback.")
@_choice("--transport", Transport, "rdma runs on Soft-RoCE devices: see docs/rdma.md.")
@_choice("--durability", Durability, "With memory, nothing survives `dev down`.")
@click.option(
    "--loss",
    type=click.FloatRange(0, 100, max_open=True),
    callback=_a_number,
    metavar="PERCENT",
    help="Of the packets on each host's link, both ways: so before stamping and after.",
)
@click.option(
    "--delay",
    type=click.IntRange(0, MAX_DELAY_US),
    metavar="MICROSECONDS",
    help="From one host to another. A ping shows twice this.",
)
@click.option(
    "--etcd-port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Serve etcd's API on 127.0.0.1, without TLS, to every user of this machine. 0 for none.",
)
@click.option(
    "--rotate-every",
    callback=_a_period,
    metavar="PERIOD",
    help="Between rotations of the keys: such as 12h, or never. 30d unless told.",
)
def up(**options: Any) -> None:
    """Start the cluster, with its data if it has any, and return once it serves.

    The first of each choice is the default. An option that is left out keeps its value from the
    last `dev up` in this directory.
    """
    bring_up(named_directory(), those_given(options))


@dev.command()
def down() -> None:
    """Stop every part and remove the network. The data stays."""
    cluster = DevCluster(_dev_directory())
    with cluster.locked():
        cluster.down()


@dev.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("name")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def shell(name: str, command: tuple[str, ...]) -> None:
    """Open a shell, or run COMMAND, on a node: client, replica-0, switch..."""
    directory = _dev_directory()
    network = load_network(directory)
    plan = network.plan
    others = (node for node in plan.nodes or plan.hosts if not node.startswith("replica-"))
    nodes = {node: node for node in (*network.berths, *others)}
    nodes |= {sequencer: site.node for sequencer, site in plan.sites.items()}
    if name not in nodes:
        raise StampedeError(f"no node is named {name!r}: there are {', '.join(nodes)}")
    os.environ.update({"STAMPEDE_DIR": str(directory.path), MARK_VARIABLE: network.mark})
    words = command[1:] if command[:1] == ("--",) else command
    hand_over([*enter(directory, nodes[name]), *(words or [os.environ.get("SHELL") or "/bin/sh"])])


def _part_command(action: Callable[[DevCluster, Sequence[str]], None], help: str) -> None:
    help += "\n\nNAME is replica-N, sequencer, controlplane or gateway."

    @dev.command(action.__name__, help=help)
    @click.argument("names", metavar="NAME...", nargs=-1, required=True)
    def command(names: tuple[str, ...]) -> None:
        cluster = DevCluster(_dev_directory())
        with cluster.locked():
            action(cluster, names)


_part_command(DevCluster.kill, "Send SIGKILL to parts, or detach the XDP program.")
_part_command(DevCluster.start, "Start parts that are down.")
_part_command(DevCluster.pause, "Freeze parts with SIGSTOP.")
_part_command(DevCluster.resume, "Wake paused parts.")
