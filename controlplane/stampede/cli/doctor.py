"""`stampede doctor`."""

import json
from dataclasses import asdict

import click
from rich.table import Table
from rich.text import Text

from stampede.cli import fail
from stampede.doctor import examine
from stampede.terminal import show

COLOURS = {"ok": "green", "limited": "yellow", "broken": "bold red"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def doctor(as_json: bool) -> None:
    """Check this machine: kernel, privileges, NIC, RDMA, SGX and toolchains.

    A finding that is "limited" rules out one way to run, and says how to mend that. The command
    fails only if one is "broken", which rules out all.
    """
    findings = examine()
    if as_json:
        click.echo(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        table = Table("AREA", "VERDICT", "FINDING", box=None, pad_edge=False)
        table.columns[-1].overflow = "fold"
        for each in findings:
            told = Text(each.fact)
            if each.advice:
                told.append(f"\n  {each.advice}", "dim")
            table.add_row(each.area, Text(each.verdict, COLOURS[each.verdict]), told)
        show(table)
    if broken := [finding.fact for finding in findings if finding.verdict == "broken"]:
        fail(f"nothing can run on this machine: {'; '.join(broken)}")
