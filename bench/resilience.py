"""How Stampede holds up: over time, past its peak, and while one catches up."""

import itertools
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bench.running import Figures, say
from bench.stampede_cluster import StampedeCluster, fast_set_follower
from stampede.errors import StampedeError

KEYS = 10_000
MIB = 1 << 20

LEAD_IN_SECONDS = 3
CATCH_UP_SECONDS = 300


def disk_bytes(directory: Path) -> int:
    total = 0
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError):  # The replica drops old files as we look.
            total += path.stat().st_blocks * 512
    return total


def endurance(cluster: StampedeCluster, seconds: float, samples: int, workload: str) -> Figures:
    """Samples the largest replica's memory and disk use under full load."""
    cluster.load(KEYS)
    taken = []
    with cluster.start_bench("--workload", workload, "--no-load", "--seconds", seconds) as load:
        start = time.monotonic()
        for number in range(1, samples + 1):
            time.sleep(max(0, start + seconds * number / samples - time.monotonic()))
            status = cluster.status()
            replicas = status["replicas"]
            disks = [disk_bytes(cluster.directory / name / "data") for name in replicas]
            taken.append(
                {
                    "second": round(time.monotonic() - start),
                    "view": status["view"],
                    "replicas_up": sum(map(bool, replicas.values())),
                    "memory_mib": max(each["rss_bytes"] for each in replicas.values() if each)
                    / MIB,
                    "disk_mib": max(disks) / MIB,
                }
            )
            say(f"sample {number} of {samples}: {taken[-1]['memory_mib']:.0f} MiB of memory")
        figures = load.figures()
    ticks = figures.pop("timeline")
    idle = [idle for idle, _ in itertools.groupby(tick["ops"] == 0 for tick in ticks[:-1])]
    return figures | {"outages_of_100_ms": sum(idle), "samples": taken}


def overload(
    cluster: StampedeCluster, seconds: float, factors: Sequence[float], workload: str
) -> list[Figures]:
    """Offers multiples of the closed-loop rate, open-loop. The peak is the best of all runs."""
    options = ("--workload", workload, "--seconds", seconds)
    runs = [cluster.bench(*options)]
    for factor in factors:
        rate = round(factor * max(each["ops_per_s"] for each in runs))
        say(f"offering {rate:,} operations a second")
        runs.append(cluster.bench(*options, "--no-load", "--rate", rate))
    peak = max(each["ops_per_s"] for each in runs)
    return [
        {
            "offered_per_s": each["rate"] and round(each["rate"]),
            "ops_per_s": round(each["ops_per_s"]),
            "share_of_peak": each["ops_per_s"] / peak,
            **{field: each[field] for field in ("p50_us", "p99_us", "shed", "errors")},
        }
        for each in runs
    ]


def wait_until_caught_up(cluster: StampedeCluster, name: str) -> None:
    """Until it has executed all that the leader had committed at the look before."""
    deadline = time.monotonic() + CATCH_UP_SECONDS
    target = None
    while time.monotonic() < deadline:
        status = cluster.status()
        own = status["replicas"][name]
        if target and own and not own["suspicious"] and own["executed"] >= target:
            return
        target = status["leader"] and status["replicas"][status["leader"]]["committed"]["slot"]
        time.sleep(0.25)
    raise StampedeError(f"{name} had not caught up after {CATCH_UP_SECONDS} s")


def catch_up(cluster: StampedeCluster, keys: int, workload: str) -> Figures:
    """Restarts a follower with an empty disk, under full load."""
    say(f"loading {keys:,} keys")
    cluster.load(keys)
    name = fast_set_follower(cluster.status())
    cluster.dev("kill", name)
    shutil.rmtree(cluster.directory / name / "data", ignore_errors=True)
    options = ("--workload", workload, "--keys", keys, "--no-load", "--seconds", 3600)
    with cluster.start_bench(*options) as load:
        time.sleep(LEAD_IN_SECONDS)
        start = time.monotonic()
        cluster.dev("start", name)
        wait_until_caught_up(cluster, name)
        seconds = time.monotonic() - start
        load.stop()
        figures = load.figures()
    return {
        "keys": keys,
        "catch_up_s": seconds,
        "memory_mib": cluster.status()["replicas"][name]["rss_bytes"] / MIB,
        "ops_per_s": round(figures["ops_per_s"]),
        **{field: figures[field] for field in ("longest_stall_ms", "errors", "misses")},
    }
