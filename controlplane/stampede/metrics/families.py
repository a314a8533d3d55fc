"""What each part says of itself, as Prometheus metrics."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    InfoMetricFamily,
    Metric,
)

from stampede.sequencers.interface import Status

MICROS = 1e6
REJECTED = "rejected_"


class Families:
    """Makes metrics whose names start with a part's."""

    def __init__(self, part: str) -> None:
        self.prefix = f"stampede_{part}_"

    def gauge(self, name: str, meaning: str, value: float) -> Metric:
        return GaugeMetricFamily(self.prefix + name, meaning, float(value))

    def counter(self, name: str, meaning: str, value: float) -> Metric:
        return CounterMetricFamily(self.prefix + name, meaning, value)

    def counters(self, values: Mapping[str, int], within: str = "") -> Iterator[Metric]:
        for name, value in values.items():
            meaning = f"{name.replace('_', ' ').capitalize()}, since the process started."
            yield self.counter(within + name, meaning, value)

    def by(
        self,
        label: str,
        name: str,
        meaning: str,
        values: Mapping[Any, float],
        kind: type[CounterMetricFamily | GaugeMetricFamily] = CounterMetricFamily,
    ) -> Metric:
        family = kind(self.prefix + name, meaning, labels=[label])
        for key, value in values.items():
            family.add_metric([str(key)], value)
        return family


def replica(status: Mapping[str, Any]) -> Iterator[Metric]:
    new = Families("replica")
    labels = {name: str(status[name]) for name in ("replica", "role", "tee")}
    yield InfoMetricFamily("stampede_replica", "Which replica this is, and its role.", labels)
    for name, meaning, value in (
        ("serving", "Whether it leads a view that serves.", status["serving"]),
        ("suspicious", "Whether it has yet to rejoin since a restart.", status["suspicious"]),
        ("rolled_back", "Whether it has detected a rollback.", status["rolled_back"]),
        ("incarnation", "The number of this start of its enclave.", status["incarnation"]),
        ("view", "The round of its view.", status["view"]["round"]),
        ("epoch", "Its view's sequencer epoch. 0 is host-only.", status["epoch"]),
        ("key_generation", "The generation of keys that it sends with.", status["key_generation"]),
        ("log_end_slot", "The last slot of its log.", status["log_end"]),
        ("committed_slot", "The last slot that it knows committed.", status["committed"]["slot"]),
        ("log_bytes", "The size of its log in memory.", status["log_bytes"]),
        ("resident_memory_bytes", "The memory of its process.", status["rss_bytes"]),
    ):
        yield new.gauge(name, meaning, value)
    yield new.counter("cpu_seconds", "The CPU time of its process.", status["cpu_us"] / MICROS)

    counters = status["counters"]
    reasons = {k.removeprefix(REJECTED): v for k, v in counters.items() if k.startswith(REJECTED)}
    yield new.by("reason", "rejected_packets", "Packets that the enclave dropped.", reasons)
    yield from new.counters({k: v for k, v in counters.items() if not k.startswith(REJECTED)})
    yield from new.counters(status["transport"], "transport_")

    disk = status["disk"]
    yield new.counter("disk_written_bytes", "Bytes written to its disk.", disk["bytes_written"])
    yield new.counter("disk_read_bytes", "Bytes read from its disk.", disk["bytes_read"])
    yield new.counter("disk_failures", "Disk requests that failed.", disk["failures"])
    bounds = [*(str(bound / MICROS) for bound in disk["sync_bounds_us"]), "+Inf"]
    yield HistogramMetricFamily(
        new.prefix + "disk_sync_seconds",
        "From asking for a durable write to seeing it done.",
        list(zip(bounds, accumulate(disk["sync_counts"]), strict=True)),
        disk["sync_us"] / MICROS,
    )


def sequencer(status: Status) -> Iterator[Metric]:
    new = Families("sequencer")
    yield new.by("outcome", "packets", "Packets, by what became of them.", status.counters)
    epochs = {group: held.epoch for group, held in status.groups.items()}
    yield new.by("group", "epoch", "The epoch that it stamps.", epochs, GaugeMetricFamily)
    numbers = {group: held.next_number for group, held in status.groups.items()}
    yield new.by(
        "group", "next_number", "The number of its next stamp.", numbers, GaugeMetricFamily
    )


def controlplane(progress: Mapping[str, Any]) -> Iterator[Metric]:
    new = Families("controlplane")
    for name, meaning, value in (
        ("current", "Whether its state is the newest.", progress["standing"] == "current"),
        ("cluster_serving", "Whether the cluster serves.", progress["leader"] is not None),
        ("cluster_sequenced", "Whether that view has an epoch.", bool(progress["leader_epoch"])),
        ("changes_under_way", "The changes that it has yet to finish.", len(progress["busy"])),
        ("epoch", "The last epoch that it issued.", progress["epoch"]),
        ("key_generation", "The generation of keys in use.", progress["key_generation"]),
        ("roster", "The number of the list of members.", progress["roster"]),
    ):
        yield new.gauge(name, meaning, value)
    yield from new.counters(progress["counts"])


def gateway(status: Mapping[str, int]) -> Iterator[Metric]:
    new, rest = Families("gateway"), dict(status)
    paths = {path: rest.pop(path) for path in ("fast", "slow")}
    yield new.by("path", "operations", "Operations that committed. Fast is one round trip.", paths)
    for name, meaning in (
        ("view", "The round of the newest view that it knows."),
        ("sequenced", "Whether it sends through the sequencer."),
        ("buffered_bytes", "Requests and responses that it holds."),
    ):
        yield new.gauge(name, meaning, rest.pop(name))
    yield from new.counters(rest)
