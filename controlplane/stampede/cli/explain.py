"""`stampede explain`: a put, get or del in host/command/ that has failed hands over to it."""

from contextlib import suppress

import click

from stampede.cli import cluster_directory, fail
from stampede.dev.namespaces import namespace_path
from stampede.errors import StampedeError
from stampede.survey import status_if_known

# Of the exit statuses in host/client/cli/failure.h.
UNDECIDED = 4
ROLLED_BACK = 5


@click.command(hidden=True)
@click.argument("code", type=int)
@click.argument("said")
def explain(code: int, said: str) -> None:
    """A client sees only silence from a cluster that does not serve. The replicas know why."""
    if code == UNDECIDED:  # No other trouble may hide that.
        with suppress(StampedeError, OSError):
            _fail_on_outage(code, "; it is undecided whether the write took effect")
    else:
        namespace_path(cluster_directory(), "client")  # It fails if the network is down.
        _fail_on_outage(code)
    fail(said, code)


def _fail_on_outage(code: int, fate: str = "") -> None:
    status = status_if_known(cluster_directory())
    if status and (outage := status.outage()):
        fail(outage + fate, ROLLED_BACK if status.rolled_back else code)
