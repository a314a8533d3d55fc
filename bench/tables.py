"""The report's tables, as text in cells."""

import math
from collections.abc import Iterable, Sequence

from bench.etcd import best_of
from bench.markdown import MISSING
from bench.results import Outcome, Results
from bench.sections import Cell, Section
from bench.targets import Ratio

Table = list[dict[str, str]]

UNITS = {"ops_per_s": "ops/s", "p50_us": "µs", "busiest_replica_cpu_us_per_op": "µs"}


def number(value: float | None) -> str:
    """To three significant digits: no measurement here is better than that."""
    if value is None:
        return MISSING
    decimals = 2 - math.floor(math.log10(value)) if value > 0 else 0
    if float(value).is_integer():
        decimals = min(decimals, 0)
    return f"{round(value, decimals):,.{max(0, decimals)}f}"


def spread(values: Sequence[float]) -> str:
    return f"{number(min(values))} to {number(max(values))}" if len(values) > 1 else MISSING


def absence(outcome: Outcome) -> str:
    return "skipped" if outcome.skipped else "failed" if outcome.failures else "not run"


def ratio_table(results: Results, ratios: Iterable[Ratio]) -> Table:
    return [
        _ratio_row(results, r.fallback if r.fallback and results.of(r.other).skipped else r)
        for r in ratios
    ]


def _ratio_row(results: Results, ratio: Ratio) -> dict[str, str]:
    ours, other = results.of(ratio.ours), results.of(ratio.other)
    top, bottom = ours.median(ratio.metric), other.median(ratio.metric)
    rounds = zip(ours.values(ratio.metric), other.values(ratio.metric), strict=False)
    value = top / bottom if top is not None and bottom else None
    row = {
        "Measure": ratio.label,
        "Unit": UNITS[ratio.metric],
        "Stampede": number(top),
        "Against": ratio.other.setup.name,
        "Its figure": number(bottom),
        "Ratio": number(value),
        "Over the rounds": spread([a / b for a, b in rounds if b]),
    }
    if ratio.goal is None:
        return row
    if value is None:
        verdict = absence(ours if top is None else other)
    else:
        verdict = "met" if ratio.met_by(value) else "missed"
    if errors := sum(ours.values("errors") + other.values("errors")):
        verdict += f", with {errors:,} errors"
    return row | {"Target": ratio.goal, "Result": verdict}


def section_table(results: Results, section: Section) -> Table:
    """Without the columns in which no row has a figure."""
    figures = _failover_figures if section.chart == "timelines" else _steady_figures
    rows = [
        _labels(cell) | figures(outcome)
        for cell in section.cells
        if (outcome := results.of(cell.case)).runs
    ]
    return [
        {name: text for name, text in row.items() if any(r[name] != MISSING for r in rows)}
        for row in rows
    ]


def _labels(cell: Cell) -> dict[str, str]:
    return {"Case": cell.point, "Contender": cell.series}


def _steady_figures(outcome: Outcome) -> dict[str, str]:
    busiest = outcome.median("busiest_replica_cpu_us_per_op")
    clients = outcome.median("clients")
    return {
        "In flight": f"{clients:,.0f}" if clients else MISSING,
        "ops/s": number(outcome.median("ops_per_s")),
        "Over the rounds": spread(outcome.values("ops_per_s")),
        "p50 µs": number(outcome.median("p50_us")),
        "p99 µs": number(outcome.median("p99_us")),
        "Errors": f"{sum(outcome.values('errors')):,}",
        "All CPU µs/op": number(outcome.median("machine_cpu_us_per_op")),
        "Busiest CPU µs/op": number(busiest),
        "Packets/op": number(outcome.median("replicas_packets_per_op")),
        "Projected ops/s": number(1e6 / busiest if busiest and clients != 1 else None),
    }


def _failover_figures(outcome: Outcome) -> dict[str, str]:
    return {
        "Longest stall, ms": number(outcome.median("longest_stall_ms")),
        "Over the rounds": spread(outcome.values("longest_stall_ms")),
        "Errors": f"{sum(outcome.values('errors')):,}",
        "Path afterwards": ", ".join(sorted({run.get("path", MISSING) for run in outcome.runs})),
    }


def search_table(results: Results) -> Table:
    return [
        {
            "Workload": workload,
            "In flight": f"{best.concurrency.clients:,}",
            "Connections": str(best.concurrency.connections),
            "To": "the leader" if best.concurrency.leader_only else "all members",
            "ops/s": number(best.ops_per_s),
            "Over the attempts": spread([attempt.ops_per_s for attempt in attempts]),
        }
        for workload, attempts in results.etcd_searches.items()
        for best in [best_of(attempts)]
    ]


def absent_table(results: Results) -> Table:
    """What was skipped, failed or not reached, by setup."""
    loads: dict[tuple[str, str], list[str]] = {}
    for name, outcome in results.cases.items():
        setup, _, load = name.partition(": ")
        reasons = [f"failed: {cause}" for cause in outcome.failures]
        if outcome.skipped:
            reasons.append(f"skipped: {outcome.skipped}")
        for reason in dict.fromkeys(reasons or ([] if outcome.runs else ["not run"])):
            loads.setdefault((setup, reason), []).append(load)
    return [
        {"Setup": setup, "Loads": "; ".join(names), "Why": reason}
        for (setup, reason), names in loads.items()
    ]


def settings_table(results: Results) -> Table:
    runs = [run for outcome in results.cases.values() for run in outcome.runs]
    found = {
        label: ", ".join(sorted({run[figure] for run in runs if figure in run}))
        for label, figure in (("Enclave platforms", "tee"), ("etcd", "version"))
    }
    facts = results.machine | found | {"Command": ", then ".join(results.commands)}
    return [{"Setting": name, "Value": value} for name, value in facts.items() if value]
