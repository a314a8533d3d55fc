"""An overview, laid out for a person."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from stampede.overview import Overview
from stampede.status import printable
from stampede.survey import Glimpse

DEV = "This is a dev cluster: it accepts simulated enclaves, so its hosts can read its data."
NUMBERS = ("INCARNATION", "VIEW", "COMMITTED")


def render(seen: Overview | Glimpse) -> RenderableType:
    return Group(*(_glimpse(seen) if isinstance(seen, Glimpse) else _overview(seen)))


def _glimpse(seen: Glimpse) -> Iterator[RenderableType]:
    headline, *findings = seen.lines()
    yield Text(headline, {True: "green", False: "bold red", None: "yellow"}[seen.serving])
    if seen.spec and seen.spec.dev:
        yield Text(DEV, "yellow")
    yield from map(Text, findings)


def _overview(seen: Overview) -> Iterator[RenderableType]:
    status, waits = seen.status, seen.waiting_for()
    colour = "bold red" if status.leader is None else "yellow" if waits else "green"
    yield Text(status.headline(seen.sequencer), colour)
    if status.spec.dev:
        yield Text(DEV, "yellow")
    yield Text(_bounds(seen))
    if trade := seen.replication.trade():
        yield Text(f"Early acknowledgement is on: {trade}.")
    yield Text()
    yield _table(seen)
    if waits:
        yield Text()
        yield Text("Waiting for:", "bold")
        yield from (Text(f"  {wait}") for wait in waits)


def _bounds(seen: Overview) -> str:
    replication, voters = seen.replication, len(seen.decisions.roster.ids)
    text = f"Survives F={replication.max_crashed} crashed"
    if replication.durability == "disk":
        text += f" and M={replication.max_rolled_back} rolled back"
    text += f", of {voters} replica{'s' * (voters > 1)}."
    spare = seen.spare_voters()
    if seen.status.leader is not None and spare < replication.max_crashed:
        text += f" Now it can lose {f'{spare} more' if spare > 0 else 'no more'}."
    return text


def _table(seen: Overview) -> Table:
    table = Table("PART", "PROCESS", "ROLE", box=None, pad_edge=False)
    for heading in NUMBERS:
        table.add_column(heading, justify="right")
    table.add_column("NOTE", overflow="fold")
    status = seen.status
    replicas = {replica.name: replica.id for replica in status.spec.replicas}
    sequencers = {each.name: each.kind for each in status.spec.sequencers}
    for name, state in status.parts.items():
        cells: list[str] = []
        if name in replicas:
            cells = _replica_cells(seen, replicas[name])
        elif name in sequencers and state == "running":
            role = "stamping" if name == seen.sequencer and status.path == "sequenced" else "idle"
            cells = [role, *[""] * len(NUMBERS), sequencers[name]]
        table.add_row(Text(name), Text(state, "red" * (state != "running")), *map(Text, cells))
    return table


def _replica_cells(seen: Overview, replica: int) -> list[str]:
    status = seen.status
    notes = [seen.membership(replica)]
    cells = [""] * (1 + len(NUMBERS))
    if report := status.reports.get(replica):
        numbers = (report.incarnation, report.view.round, report.committed.slot)
        cells = [printable(report.role) + " (restarted)" * report.suspicious, *map(str, numbers)]
        notes += ["fast set" * status.in_fast_set(replica), printable(report.problem)]
    return [*cells, "; ".join(filter(None, notes))]
