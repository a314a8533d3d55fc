"""`stampede status`."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import suppress

import click

from stampede.cli import cluster_directory
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.overview import Overview, look_over
from stampede.survey import Glimpse


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON: with --watch, a line each time.")
@click.option("--watch", is_flag=True, help="Look again and again, until interrupted.")
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 3600),
    metavar="SECONDS",
    help="With --watch, between looks. 1 unless told.",
)
def status(as_json: bool, watch: bool, interval: float | None) -> None:
    """Show who leads, what is wrong, and what the cluster is waiting for.

    The control plane's bundle shows every part, a replica's shows that replica, and a client's
    shows whether the cluster answers.
    """
    if interval is not None and (not watch or math.isnan(interval)):
        raise click.UsageError("--interval is a number of seconds, and goes with --watch")
    directory = cluster_directory()
    if watch:
        with suppress(KeyboardInterrupt):
            (_watch_json if as_json else _watch_table)(_looks(directory, interval or 1))
    elif as_json:
        click.echo(json.dumps(_look(directory).as_json(), indent=2))
    else:
        # Rich is slow to load, and scripts ask for JSON often.
        from stampede.status_table import render
        from stampede.terminal import show

        show(render(_look(directory)))


def _look(directory: ClusterDirectory) -> Overview | Glimpse:
    seen = look_over(directory)
    if isinstance(seen, Overview) and seen.status.down:
        raise StampedeError(seen.status.outage())
    return seen


def _looks(directory: ClusterDirectory, interval: float) -> Iterator[Overview | Glimpse]:
    """A watch outlasts the cluster: it is of most use while parts come and go."""
    while True:
        try:
            seen = _look(directory)
        except (StampedeError, OSError) as error:
            seen = Glimpse(None, [str(error)], serving=False)
        yield seen
        time.sleep(interval)


def _watch_json(looks: Iterator[Overview | Glimpse]) -> None:
    for seen in looks:
        click.echo(json.dumps(seen.as_json()))


def _watch_table(looks: Iterator[Overview | Glimpse]) -> None:
    from stampede.status_table import render
    from stampede.terminal import follow

    follow(map(render, looks))
