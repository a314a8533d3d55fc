"""Runs a command again and again, and times each run from its start to its exit."""

import json
import sys
import time

from bench.running import percentiles, run, say
from stampede.errors import StampedeError


def main(seconds: float, command: list[str]) -> None:
    run(*command)
    say("measuring")
    latencies = []
    start = began = time.monotonic()
    while began < start + seconds:
        run(*command)
        latencies.append(time.monotonic() - began)
        began += latencies[-1]
    figures = {"clients": 1, "ops_per_s": len(latencies) / (began - start), "errors": 0}
    print(json.dumps(figures | percentiles(latencies)))


if __name__ == "__main__":
    try:
        main(float(sys.argv[1]), sys.argv[2:])
    except StampedeError as error:
        sys.exit(str(error))
