"""Draws the sections. A mark is the median over the rounds, and its whiskers are their range."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from bench.cases import (
    ECHO,
    ETCD,
    HOST_DISK,
    HOST_MEMORY,
    LONE,
    NOPAXOS,
    UNBATCHED,
    WRITES,
    XDP_DISK,
    XDP_MEMORY,
    YCSB_B,
    Case,
)
from bench.results import Outcome, Results
from bench.sections import Cell, Section
from bench.tables import number

Axes = Any
K = TypeVar("K")

WIDTH_INCHES = 10
TICK_SECONDS = 0.1  # Of a driver's timeline.
AXIS_LABELS = {
    "ops_per_s": "operations a second",
    "p50_us": "median latency, µs",
    "p99_us": "99th percentile, µs",
}
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = {"xdp": "#0072b2", "deployed": "#0072b2", "host-only": "#e69f00", "etcd": "#666666"}
COLOURS |= {"software": "#56b4e9", "bmv2": "#56b4e9"}
COLOURS |= dict.fromkeys(("echo", "unreplicated", "nopaxos"), "#aaaaaa")
OTHER_COLOUR = "#009e73"
STYLE = {"font.size": 9, "axes.titlesize": 10, "axes.spines.top": False, "axes.spines.right": False}

HEADLINE_NAMES = {"xdp": "Stampede, XDP", "host-only": "Stampede, host-only"}
HEADLINE_NAMES |= {"nopaxos": "NOPaxos", "echo": "bare echo"}
HEADLINE = [
    Cell(point, HEADLINE_NAMES.get(setup.system, setup.system), Case(setup, load))
    for point, load, setups in (
        ("Durable writes, 256 B", WRITES, (XDP_DISK, HOST_DISK, ETCD)),
        ("YCSB-B, durable", YCSB_B, (XDP_DISK, HOST_DISK, ETCD)),
        ("One operation a packet, in memory", UNBATCHED, (XDP_MEMORY, HOST_MEMORY, NOPAXOS)),
        ("Lone write, in memory (lower is better)", LONE, (XDP_MEMORY, HOST_MEMORY, ECHO)),
    )
    for setup in setups
]


def draw(results: Results, section: Section) -> bytes | None:
    """A PNG image, unless the section has no figures."""
    wanted = HEADLINE if section.chart == "headline" else section.cells
    cells = [cell for cell in wanted if results.of(cell.case).runs]
    if not cells:
        return None
    chart = {"sweep": _sweep, "curve": _curve, "timelines": _timelines}.get(section.chart, _bars)
    image = io.BytesIO()
    with rc_context(STYLE):
        figure = chart(results, cells)
        figure.supxlabel(_caption(results, cells), fontsize=8, color="#555555")
        figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return image.getvalue()


def _caption(results: Results, cells: Iterable[Cell]) -> str:
    tees = sorted({run["tee"] for c in cells for run in results.of(c.case).runs if "tee" in run})
    machine = f"{results.machine['Cores']} cores, {results.machine['Processor']}"
    place = "Client on" if results.deployed else "Clients, switch and servers share one machine:"
    return f"{place} {machine}." + (f" Enclaves: {', '.join(tees)}." if tees else "")


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], K]) -> dict[K, list[Cell]]:
    groups: dict[K, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def _panels(count: int, inches_each: float) -> tuple[Figure, list[Axes]]:
    columns = count if count <= 3 else 2
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH_INCHES, rows * inches_each + 0.3), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _colour(cell: Cell) -> str:
    return COLOURS.get(cell.case.setup.system, OTHER_COLOUR)


def _line_style(cell: Cell) -> dict[str, object]:
    dashes = "--" if cell.case.setup.durability == "memory" else "-"
    return {"color": _colour(cell), "linestyle": dashes, "marker": "o", "label": cell.series}


def _marks(outcomes: Sequence[Outcome], figure: str) -> tuple[list[float], list[list[float]]]:
    """The medians, and how far the whiskers reach below and above them."""
    medians = [outcome.median(figure) or 0 for outcome in outcomes]
    pairs = list(zip(medians, (outcome.values(figure) for outcome in outcomes), strict=True))
    return medians, [[m - min(all) for m, all in pairs], [max(all) - m for m, all in pairs]]


def _bars(results: Results, cells: Sequence[Cell]) -> Figure:
    points = _grouped(cells, lambda cell: cell.point)
    figure, panels = _panels(len(points), 0.9 + 0.26 * max(map(len, points.values())))
    for axes, (point, bars) in zip(panels, points.items(), strict=True):
        metric = bars[0].case.load.metric
        medians, whiskers = _marks([results.of(bar.case) for bar in bars], metric)
        labels = [bar.series for bar in bars]
        axes.barh(labels, medians, xerr=whiskers, color=list(map(_colour, bars)), height=0.7)
        ends = [median + above for median, above in zip(medians, whiskers[1], strict=True)]
        for place, (median, end) in enumerate(zip(medians, ends, strict=True)):
            axes.text(end, place, f" {number(median)}", va="center")
        axes.set(title=point, xlabel=AXIS_LABELS[metric], xlim=(0, 1.3 * max(*ends, 1)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.locator_params(axis="x", nbins=5)
        axes.invert_yaxis()
    return figure


def _finish_lines(axes: Axes, metric: str) -> None:
    low, high = axes.dataLim.intervaly
    if high > 20 * low > 0:
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(0, 1.1 * high)
    axes.set_ylabel(AXIS_LABELS[metric])
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)


def _sweep(results: Results, cells: Sequence[Cell]) -> Figure:
    points = list(dict.fromkeys(cell.point for cell in cells))
    metrics = _grouped(cells, lambda cell: cell.case.load.metric)
    if len(metrics) == 1:
        metrics["p99_us"] = list(cells)
    figure, panels = _panels(len(metrics), 3.2)
    for axes, (metric, shown) in zip(panels, metrics.items(), strict=True):
        for line in _grouped(shown, lambda cell: cell.series).values():
            medians, whiskers = _marks([results.of(cell.case) for cell in line], metric)
            places = [points.index(cell.point) for cell in line]
            axes.errorbar(places, medians, yerr=whiskers, **_line_style(line[0]))
        axes.set_xticks(range(len(points)), points)
        _finish_lines(axes, metric)
    return figure


def _curve(results: Results, cells: Sequence[Cell]) -> Figure:
    figure, panels = _panels(2, 3.4)
    for axes, metric in zip(panels, ("p50_us", "p99_us"), strict=True):
        for line in _grouped(cells, lambda cell: cell.series).values():
            outcomes = [results.of(cell.case) for cell in line]
            (x, across), (y, up) = _marks(outcomes, "ops_per_s"), _marks(outcomes, metric)
            axes.errorbar(x, y, xerr=across, yerr=up, **_line_style(line[0]))
        axes.set(xscale="log", xlabel=AXIS_LABELS["ops_per_s"])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
        _finish_lines(axes, metric)
    return figure


def _timelines(results: Results, cells: Sequence[Cell]) -> Figure:
    """One line for each round."""
    figure, panels = _panels(len(cells), 1.9)
    for axes, cell in zip(panels, cells, strict=True):
        for run in results.of(cell.case).runs:
            rates = [tick["ops"] / TICK_SECONDS for tick in run["timeline"]]
            edges = [TICK_SECONDS * n - run["killed_at_s"] for n in range(len(rates) + 1)]
            axes.stairs(rates, edges, baseline=None, color=_colour(cell), linewidth=1.4)
        axes.axvline(0, color="#d55e00", linestyle=":")
        axes.set(title=f"{cell.series}: {cell.point}", xlabel="seconds from the kill")
        axes.set(ylabel="ops/s", ylim=(0, None))
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return figure
