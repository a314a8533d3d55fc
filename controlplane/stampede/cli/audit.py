"""`stampede audit`."""

import json
from typing import get_args

import click

from stampede.audit import Topic, describe_time
from stampede.cli.operating import owner_directory
from stampede.state import State


@click.command()
@click.option("--topic", "topics", type=click.Choice(get_args(Topic)), multiple=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def audit(topics: tuple[str, ...], as_json: bool) -> None:
    """Show the log of attestations, keys, clients, members and views, oldest first."""
    with State(owner_directory()) as state:
        entries = [entry for entry in state.audit_log() if not topics or entry.topic in topics]
    for entry in entries:
        time = describe_time(entry.time)
        if as_json:
            click.echo(json.dumps({"time": time, "topic": entry.topic, "text": entry.text}))
        else:
            click.echo(f"{time}  {entry.topic:11}  {entry.text}")
