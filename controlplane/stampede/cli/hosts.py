"""`stampede controlplane`, `replica` and `sequencer`. Each runs one part from its bundle."""

import json
import os
from typing import Any

import click

from stampede import metrics
from stampede.cli import Commands, cluster_directory, hand_over, named_directory
from stampede.directory import HOST_CONFIG, REPLICA_CONFIG
from stampede.errors import StampedeError
from stampede.programs import find_program


def _host(role: str) -> dict[str, Any]:
    """Read with json alone, since a replica's start is time in which the cluster lacks it."""
    path = named_directory().path / HOST_CONFIG
    try:
        host = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        host = None
    except ValueError as error:
        raise StampedeError(f"{path} is not valid: {error}") from None
    if not isinstance(host, dict) or (host.get("version"), host.get("role")) != (1, role):
        raise StampedeError(
            f"{path.parent} is not a {role}'s bundle: `init` puts those under hosts/"
        )
    return host


@click.group(cls=Commands, invoke_without_command=True, no_args_is_help=False)
def controlplane() -> None:
    """Run the control plane from its bundle, until stopped."""
    if click.get_current_context().invoked_subcommand is None:
        from stampede.daemon.process import serve

        serve(cluster_directory())


@click.command()
def replica() -> None:
    """Run a replica from its bundle, until stopped."""
    host, config = _host("replica"), named_directory().path / REPLICA_CONFIG
    metrics.serve_replica(host.get("metrics"), config)
    hand_over([str(find_program("stampede-replica")), "--config", str(config)])


@click.group(cls=Commands, invoke_without_command=True, no_args_is_help=False)
def sequencer() -> None:
    """Run a sequencer from its bundle, until stopped."""
    if click.get_current_context().invoked_subcommand is not None:
        return
    from stampede.sequencers.agent import Agent, data_path_command
    from stampede.spec import load_spec

    directory, name = named_directory(), _host("sequencer")["name"]
    spec = load_spec(directory)
    (own,) = (each for each in spec.sequencers if each.name == name)
    os.chdir(directory.path)
    command = data_path_command(own)
    agent = Agent(directory.path, own, spec.controlplane.address)
    if command is None:
        agent.run()
    agent.fork()
    hand_over(command)
