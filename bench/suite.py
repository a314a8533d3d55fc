"""`python -m bench run` and `report`."""

import math
import shlex
import time
from collections.abc import Sequence
from pathlib import Path

import click

from bench.cases import Case
from bench.contender import Timing
from bench.markdown import markdown_table
from bench.ours import Deployed
from bench.results import Results, describe_machine
from bench.runner import Runner
from bench.running import ROOT, say, scratch_directory
from bench.sections import DEPLOYED_SECTIONS, SECTIONS
from stampede.errors import StampedeError
from stampede.files import read_json, write_json

RESULTS = "results.json"
SYSTEMS = list(dict.fromkeys(c.case.setup.system for s in SECTIONS.values() for c in s.cells))
# The parts of the report that also go to standard output.
PRINTED = ("goals", "ratios", "absent")

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=ROOT / "build/report",
    help="Where the results, plots and reports go.",
)


@click.command()
@click.option("--full", is_flag=True, help="Every section.")
@click.option(
    "--section",
    "sections",
    type=click.Choice(list(SECTIONS)),
    multiple=True,
    help="These sections. Only `targets` unless told.",
)
@click.option(
    "--only", type=click.Choice(SYSTEMS), multiple=True, help="Leave the other systems out."
)
@click.option("--rounds", type=click.IntRange(min=1), default=2)
@click.option("--seconds", type=click.FloatRange(0.1, 3600), default=1.5, help="Of each run.")
@click.option("--warmup", type=click.FloatRange(0, 3600), default=0.4, help="Seconds before it.")
@click.option("--minutes", type=click.FloatRange(min=0), help="Begin no run after this long.")
@click.option("--resume", is_flag=True, help="Keep the runs in --out, and add what is missing.")
@click.option(
    "--cluster",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Measure the running cluster of this directory, from `stampede init`, or client bundle. "
    "Its keys that start with `user` are overwritten.",
)
@out_option
@click.pass_context
def run(
    context: click.Context,
    /,
    *,
    full: bool,
    sections: Sequence[str],
    only: Sequence[str],
    rounds: int,
    seconds: float,
    warmup: float,
    minutes: float | None,
    resume: bool,
    cluster: Path | None,
    out: Path,
) -> None:
    """Stampede against its targets, host-only transport, etcd and the floors."""
    import bench.report  # noqa: F401 (so that a missing Matplotlib shows now, not at the end)

    disk = context.obj.disk
    with scratch_directory(disk):  # Refuses a disk that is unfit.
        results = Results(1, describe_machine(disk), deployed=cluster is not None)
    if cluster:
        results.machine |= Deployed(cluster).describe()
    if resume:
        results = _load(out)
        if results.deployed != (cluster is not None):
            raise StampedeError(f"--resume needs the same --cluster as the run in {out}")
    offered = DEPLOYED_SECTIONS if cluster else SECTIONS
    if unfit := [name for name in sections if name not in offered]:
        raise StampedeError(f"section {unfit[0]} starts clusters of its own, so not with --cluster")
    chosen = list(offered) if full else list(sections) or list(offered)[:1]
    cases: list[Case] = [cell.case for name in chosen for cell in offered[name].cells]
    cases = [case for case in cases if not only or case.setup.system in only]
    if not cases:
        raise StampedeError("--only leaves nothing of these sections to measure")

    results.sections = list(dict.fromkeys([*results.sections, *chosen]))
    words = ["--full"] if full else [f"--section={name}" for name in chosen]
    words += [*(f"--only={name}" for name in only), *["--resume"] * resume]
    words += [f"--rounds={rounds}", f"--seconds={seconds:g}", f"--warmup={warmup:g}"]
    results.commands.append(f"python -m bench run {shlex.join(words)}")
    out.mkdir(parents=True, exist_ok=True)
    if not resume and (out / RESULTS).exists():
        (out / RESULTS).replace(out / "previous-results.json")

    def save() -> None:
        write_json(out / RESULTS, results, durable=False)

    deadline = time.monotonic() + (math.inf if minutes is None else 60 * minutes)
    try:
        Runner(results, save, disk, Timing(seconds, warmup), deadline, cluster).run(cases, rounds)
    except KeyboardInterrupt:
        say("interrupted: --resume goes on from here")
    save()
    _publish(results, out)
    if failed := sum(len(results.of(case).failures) for case in set(cases)):
        raise StampedeError(f"{failed} of the runs failed")


@click.command()
@out_option
def report(out: Path) -> None:
    """Draw the plots and reports again, from the results of a run."""
    _publish(_load(out), out)


def _load(out: Path) -> Results:
    if not (out / RESULTS).is_file():
        raise StampedeError(f"{out} holds no {RESULTS}: `run` writes one")
    return read_json(out / RESULTS, Results)


def _publish(results: Results, out: Path) -> None:
    from bench.report import write_report

    for part in write_report(results, out):
        if part.name in PRINTED or "targets" not in results.sections:
            click.echo(f"\n## {part.title}\n\n{markdown_table(part.table)}")
    tees = {run.get("tee") for outcome in results.cases.values() for run in outcome.runs}
    click.echo(f"\nEnclave platforms: {', '.join(sorted(filter(None, tees))) or 'none'}.")
    click.echo(f"The report is {out / 'report.html'}, and report.md has all its tables.")
