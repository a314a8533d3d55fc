"""`make demo`: a put and a get, then one workload with the sequencer and without it."""

import json
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stampede.programs import find_program

WORKLOAD = ["--workload", "b", "--seconds", "3", "--json"]
ROWS = {
    "operations a second": ("ops_per_s", ",.0f"),
    "median latency, us": ("p50_us", ",.0f"),
    "99th percentile, us": ("p99_us", ",.0f"),
    "busiest replica, CPU us an operation": ("busiest_replica_cpu_us_per_op", ".2f"),
    "share on the fast path": ("fast_path_share", ".3f"),
    "errors": ("errors", "d"),
}


def stampede(directory: str, *words: str, show: bool = True) -> str:
    print(f"$ stampede {shlex.join(words)}", flush=True)
    command = [str(find_program("stampede")), "--dir", directory, *words]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    if output and show:
        print(output.rstrip(), flush=True)
    return output


@contextmanager
def cluster(*options: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="stampede-demo-") as directory:
        try:
            stampede(directory, "dev", "up", *options)
            yield directory
        finally:
            stampede(directory, "dev", "down")
            print()


def measure(directory: str) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(stampede(directory, "bench", *WORKLOAD, show=False))
    return result


def main() -> None:
    with cluster() as directory:
        stampede(directory, "put", "greeting", "hello, enclave")
        stampede(directory, "get", "greeting")
        stampede(directory, "status")
        results = [measure(directory)]
    with cluster("--sequencer", "none") as directory:
        results.append(measure(directory))

    first = results[0]
    print(f"YCSB-B, {first['value_size']} B values, {first['clients']:,} in flight, on disk:\n")
    print(" " * 38 + "".join(f"{result['path']:>12}" for result in results))
    for label, (field, style) in ROWS.items():
        cells = ("-" if each[field] is None else format(each[field], style) for each in results)
        print(f"{label:<38}" + "".join(f"{cell:>12}" for cell in cells))
    print(
        "\nThe enclaves are simulated, and the sequencer spends this machine's own CPU, which a"
        "\nreal switch would not. See docs/performance.md."
    )
    if any(result["errors"] for result in results):
        sys.exit("some operations failed")


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # Clean up as after Ctrl-C.
    try:
        main()
    except (subprocess.CalledProcessError, KeyboardInterrupt):
        sys.exit(1)  # The command has said why.
