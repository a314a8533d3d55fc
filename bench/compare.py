"""Runs the contenders in turn, round after round, each time on a new cluster with no other up."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.etcd_cluster import (
    SWEEP_CLIENTS,
    Concurrency,
    drive,
    etcd_cluster,
    etcd_version,
    free_addresses,
)
from bench.running import Figures, say
from bench.stampede_cluster import stampede_cluster

ETCD = "etcd"


@dataclass(frozen=True)
class Row:
    workload: str
    clients: int = 1024
    batch: int | None = None
    keys: int | None = None  # If not the comparison's.
    loss_percent: int = 0
    python: bool = False  # Stampede is driven by its asyncio client. etcd's driver stays the same.
    gateway: bool = False  # Stampede is driven by etcd's driver too, and both keep to `clients`.
    baseline: str | None = None  # The row that this one varies. etcd does not run such a row.

    @property
    def lone(self) -> bool:
        """It compares latency. Any other row compares throughput."""
        return self.clients == 1


ROWS = {
    **{f"ycsb-{mix}": Row(mix) for mix in "abcdef"},
    "write": Row("write"),
    "unbatched": Row("write", clients=32, batch=1),
    "lone-read": Row("c", clients=1),
    "lone-write": Row("write", clients=1),
    "python": Row("b", python=True),
    "gateway-write": Row("write", clients=256, gateway=True),
    "gateway-read": Row("c", clients=256, gateway=True),
    "lossy": Row("b", loss_percent=1, baseline="ycsb-b"),
    "million-keys": Row("b", keys=1_000_000, baseline="ycsb-b"),
}


@dataclass(frozen=True)
class Comparison:
    disk: Path
    rows: Sequence[str]
    contenders: Sequence[str]
    rounds: int
    seconds: float
    keys: int
    value_size: int
    sweep: bool

    def run(self) -> Figures:
        report: Figures = {"rounds": self.rounds}
        best = {row: Concurrency(ROWS[row].clients) for row in self.rows}
        if ETCD in self.contenders:
            sweeps = {row: self._sweep(row) for row in self.rows if self._swept(row)}
            best |= {row: max(rates, key=rates.__getitem__) for row, rates in sweeps.items()}
            report["etcd_version"] = etcd_version()
            report["etcd_sweeps"] = {
                row: [{**asdict(tried), "ops_per_s": rate} for tried, rate in rates.items()]
                for row, rates in sweeps.items()
            }
        runs: dict[str, dict[str, list[Figures]]] = {row: {} for row in self.rows}
        for number in range(1, self.rounds + 1):
            for name in self.contenders:
                for row, figures in self._etcd(best) if name == ETCD else self._stampede(name):
                    say(f"round {number}, {name}, {row}: {figures['ops_per_s']:,.0f} ops/s")
                    runs[row].setdefault(name, []).append(figures)
        rows = {row: summarize(ROWS[row], runs[row]) for row in self.rows}
        for row, contenders in rows.items():
            for name, own in contenders.items():
                if baseline := rows.get(ROWS[row].baseline or ""):
                    own["share_of_baseline"] = own["ops_per_s"] / baseline[name]["ops_per_s"]
        return report | {"rows": rows}

    def _swept(self, row: str) -> bool:
        return self.sweep and not ROWS[row].lone and not ROWS[row].baseline

    def _options(self, row: str) -> tuple[object, ...]:
        return (
            *("--workload", ROWS[row].workload),
            *("--keys", ROWS[row].keys or self.keys),
            *("--value-size", self.value_size),
        )

    def _sweep(self, row: str) -> dict[Concurrency, float]:
        say(f"looking for etcd's best concurrency on {row}")
        with etcd_cluster(self.disk) as cluster:
            loads = () if ROWS[row].gateway else SWEEP_CLIENTS
            return cluster.sweep(ROWS[row].clients, loads, *self._options(row))

    def _etcd(self, best: Mapping[str, Concurrency]) -> Iterator[tuple[str, Figures]]:
        for row in self.rows:
            if not ROWS[row].baseline:
                options = (*self._options(row), "--seconds", self.seconds)
                with etcd_cluster(self.disk) as cluster:
                    yield row, cluster.bench(best[row], *options)

    def _stampede(self, setup: str) -> Iterator[tuple[str, Figures]]:
        for name in self.rows:
            row = ROWS[name]
            if row.gateway:
                yield name, self._gateway(setup, name)
                continue
            options = (
                *self._options(name),
                *("--seconds", self.seconds),
                *("--clients", row.clients),
                *(("--batch", row.batch) if row.batch else ()),
            )
            with stampede_cluster(self.disk, setup, "--loss", row.loss_percent) as cluster:
                figures = cluster.bench_python(*options) if row.python else cluster.bench(*options)
                figures.pop("timeline", None)
                yield name, figures | {"tee": cluster.status()["tee"]}

    def _gateway(self, setup: str, row: str) -> Figures:
        (address,) = free_addresses(1)
        options = (*self._options(row), "--seconds", self.seconds)
        with stampede_cluster(self.disk, setup, "--etcd-port", address.split(":")[1]) as cluster:
            figures = drive([address], Concurrency(ROWS[row].clients), *options)
            return figures | {"tee": cluster.status()["tee"]}


def summarize(row: Row, runs: Mapping[str, Sequence[Figures]]) -> Figures:
    """Medians over the rounds. `times_etcd` is above 1 where a contender does better than etcd."""
    summary: Figures = {}
    for name, rounds in runs.items():
        summary[name] = {
            field: statistics.median(each[field] for each in rounds)
            for field in ("ops_per_s", "p50_us", "p99_us")
        }
        summary[name] |= {"errors": sum(each["errors"] for each in rounds), "runs": rounds}
    if peer := summary.get(ETCD):
        for own in summary.values():
            own["times_etcd"] = (
                peer["p50_us"] / max(own["p50_us"], 1)
                if row.lone
                else own["ops_per_s"] / peer["ops_per_s"]
            )
    return summary


def table(report: Figures) -> list[dict[str, object]]:
    lines: list[dict[str, object]] = []
    for row, contenders in report["rows"].items():
        for name, own in contenders.items():
            rates = [each["ops_per_s"] for each in own["runs"]]
            lines.append(
                {
                    "row": row,
                    "contender": f"etcd {report['etcd_version']}" if name == ETCD else name,
                    "enclave": own["runs"][0].get("tee"),
                    "in flight": own["runs"][0]["clients"],
                    "ops/s": round(own["ops_per_s"]),
                    "range": f"{min(rates):,.0f} to {max(rates):,.0f}",
                    "p50 us": round(own["p50_us"]),
                    "p99 us": round(own["p99_us"]),
                    "errors": own["errors"],
                    "times etcd": own.get("times_etcd"),
                    "of baseline": own.get("share_of_baseline"),
                }
            )
    return lines
