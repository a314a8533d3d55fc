"""`stampede explain`: a put, get or del in host/command/ that has failed hands over to it."""

import click

from stampede.cli import cluster_directory, fail
from stampede.dev.namespaces import namespace_path
from stampede.survey import status_if_known

# Of the exit statuses in host/client/cli/failure.h.
UNDECIDED = 4
ROLLED_BACK = 5


@click.command(hidden=True)
@click.argument("code", type=int)
@click.argument("said")
def explain(code: int, said: str) -> None:
    """A client sees only silence from a cluster that does not serve. The replicas know why."""
    directory = cluster_directory()
    fate = "; it is undecided whether the write took effect" * (code == UNDECIDED)
    if not fate:
        namespace_path(directory, "client")  # It fails if the cluster's network is down.
    status = status_if_known(directory)
    if status and (outage := status.outage()):
        fail(outage + fate, ROLLED_BACK if status.rolled_back else code)
    fail(said, code)
