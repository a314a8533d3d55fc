"""A million keys of 256 bytes: restart time, memory and disk use. Run with `-m soak -s`."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from e2e.disks import settle, write_load

MIB = 1 << 20
KEYS = 1_000_000
VALUE_BYTES = 256
KEY_BYTES = 16
RAW_BYTES = KEYS * (KEY_BYTES + VALUE_BYTES)
CHECKPOINTS = 5


def disk_bytes(cluster, name):
    total = 0
    for file in cluster.data_dir(name).iterdir():
        with suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total


def peak_memory_bytes(cluster):
    statuses = (Path(f"/proc/{cluster.pid(name)}/status").read_text() for name in cluster.replicas)
    return max(int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10 for status in statuses)


def peak_disk_bytes_under_overwrites(cluster, *options):
    goal = cluster.counter("snapshots_stored") + CHECKPOINTS * len(cluster.replicas)
    peak = 0
    with write_load(cluster, *options):
        while cluster.counter("snapshots_stored") < goal:
            for _ in range(50):
                peak = max(peak, *(disk_bytes(cluster, name) for name in cluster.replicas))
                time.sleep(0.02)
    return peak


def seconds_to_restart(cluster):
    """From the command that starts all replicas to the first acknowledged write."""
    cluster.kill(*cluster.replicas)
    put = cluster.argv("put", "--timeout", 120, "after", "restart")
    started = time.monotonic()
    cluster.start(*cluster.replicas)
    subprocess.run(put, check=True)
    return time.monotonic() - started


@pytest.mark.soak
@pytest.mark.timeout(1800)
def test_a_million_keys(new_cluster):
    cluster = new_cluster()
    options = ("--keys", KEYS, "--value-size", VALUE_BYTES)
    cluster.run("bench", "--seconds", 0, *options)
    disk = peak_disk_bytes_under_overwrites(cluster, *options)
    settle(cluster)
    memory = peak_memory_bytes(cluster)
    seconds = seconds_to_restart(cluster)
    cpu_us = max(each["cpu_us"] for each in settle(cluster)["replicas"].values())
    restarted_memory = peak_memory_bytes(cluster)

    print(
        f"\n{KEYS:,} values of {VALUE_BYTES} B, {RAW_BYTES // MIB} MiB with keys, on three replicas"
    )
    print(f"restart of all replicas, to the first write: {seconds:.2f} s")
    print(f"CPU time of the busiest replica since then: {cpu_us / 1e6:.2f} s")
    print(f"peak memory of a replica under overwrites: {memory // MIB} MiB")
    print(f"peak memory of a replica through the restart: {restarted_memory // MIB} MiB")
    print(f"peak disk use of a replica over {CHECKPOINTS} snapshots: {disk // MIB} MiB")
    assert max(memory, restarted_memory) <= 2 * RAW_BYTES + 64 * MIB
    assert disk <= 5 * RAW_BYTES
