"""`stampede status`."""

import json
from collections.abc import Sequence
from itertools import zip_longest

import click

from stampede.cli import cluster_directory, fail
from stampede.dev.cluster import DevCluster
from stampede.directory import replica_name
from stampede.state import State
from stampede.status import ClusterStatus, printable

NOT_PROTECTED = "no hardware protects the enclaves"


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(as_json: bool) -> None:
    """Show who leads, and what the cluster is waiting for.

    It asks the replicas themselves, so it works with the control plane down. It fails only if no
    part of the cluster is running.
    """
    directory = cluster_directory()
    current = DevCluster(directory).status()
    if current.down:
        fail(str(current.outage()))
    if not as_json:
        click.echo(render(current))
        return
    with State(directory) as state:
        cluster = state.cluster()
    recorded = {
        "cluster_id": cluster.id.hex(),
        "generation": cluster.generation,
        "witnessed_slot": cluster.witness.slot,
        "sequencer": cluster.sequencer if current.spec.sequencers else None,
    }
    click.echo(json.dumps(current.as_json() | recorded, indent=2))


def headline(current: ClusterStatus) -> str:
    spec = current.spec
    tee = current.tee if current.tee == "sgx" else f"{current.tee} ({NOT_PROTECTED})"
    place = "on disk" if spec.replication.durability == "disk" else "in memory only"
    tail = f"data {place}, tee {tee}."
    if current.leader is None:
        return f"Not serving{': rollback detected' * current.rolled_back}; {tail}"
    leader = current.reports[current.leader]
    path = "host-only"
    if leader.epoch and spec.sequencers:
        path = f"sequenced by {spec.sequencers[0].kind} in epoch {leader.epoch}"
    return f"Serving: {replica_name(current.leader)} leads view {leader.view.round}, {path}; {tail}"


def render(current: ClusterStatus) -> str:
    rows = {name: [name, state] for name, state in current.parts.items()}
    for id, report in current.reports.items():
        role = printable(report.role) + " (restarted)" * report.suspicious
        numbers = (report.incarnation, report.view.round, report.committed.slot)
        rows[replica_name(id)] += [role, *map(str, numbers)]
    heading = ["PART", "PROCESS", "ROLE", "INCARNATION", "VIEW", "COMMITTED"]
    replication = current.spec.replication
    bounds = f"Survives F={replication.max_crashed} crashed"
    if replication.durability == "disk":
        bounds += f" and M={replication.max_rolled_back} rolled back"
    lines = [headline(current), f"{bounds}, of {replication.replicas} replicas."]
    if trade := replication.trade():
        lines.append(f"Early acknowledgement is on: {trade}.")
    lines += ["", *_table([heading, *rows.values()])]
    if waits := current.waiting_for():
        lines += ["", "Waiting for:", *(f"  {wait}" for wait in waits)]
    return "\n".join(lines)


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
