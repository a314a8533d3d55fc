"""The closed-loop load of `stampede bench`, from asyncio tasks on the Python client."""

import asyncio
import gc
import itertools
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import click

from bench.running import percentiles, say
from stampede.client import AsyncClient, ClientError
from stampede.client.base import native

READ_SHARES = {"a": 0.5, "b": 0.95, "c": 1.0, "write": 0.0}
LOAD_WINDOW = 1024
DRAWS = 1 << 18  # Drawn beforehand and then repeated, so that the run times the client alone.


@dataclass
class Load:
    client: AsyncClient
    draws: Iterator[tuple[bytes, bool]]  # A key, and whether to read it.
    value: bytes
    start: float
    end: float
    latencies: list[float] = field(default_factory=list)
    ops: int = 0
    errors: int = 0

    async def work(self) -> None:
        began = time.monotonic()
        while began < self.end:
            key, reads = next(self.draws)
            try:
                await (self.client.get(key) if reads else self.client.put(key, self.value))
            except ClientError:
                self.errors += 1
                began = time.monotonic()
                continue
            ended = time.monotonic()
            if ended >= self.start:
                self.latencies.append(ended - began)
                self.ops += ended < self.end
            began = ended


async def measure(
    cluster: str,
    workload: str,
    keys: int,
    value_size: int,
    clients: int,
    seconds: float,
    warmup: float,
) -> Load:
    names = [b"user%012d" % index for index in range(keys)]
    value = random.randbytes(value_size)
    draws = [
        (
            names[native().zipfian_key(random.random(), keys)],
            random.random() < READ_SHARES[workload],
        )
        for _ in range(DRAWS)
    ]
    async with AsyncClient(cluster) as client:
        for first in range(0, keys, LOAD_WINDOW):
            window = names[first : first + LOAD_WINDOW]
            await asyncio.gather(*(client.put(name, value) for name in window))
        gc.freeze()  # Or the collector would walk through the draws again and again.
        start = time.monotonic() + warmup
        asyncio.get_running_loop().call_later(warmup, say, "measuring")
        load = Load(client, itertools.cycle(draws), value, start, start + seconds)
        await asyncio.gather(*(load.work() for _ in range(clients)))
    return load


@click.command()
@click.argument("cluster")
@click.option("--workload", type=click.Choice(list(READ_SHARES)), default="b")
@click.option("--keys", default=10_000)
@click.option("--value-size", default=256)
@click.option("--clients", default=1024)
@click.option("--seconds", default=10.0)
@click.option("--warmup", default=1.0)
def main(**settings: Any) -> None:
    load = asyncio.run(measure(**settings))
    figures = {"ops_per_s": load.ops / settings["seconds"], "errors": load.errors}
    click.echo(json.dumps(settings | figures | percentiles(load.latencies)))


if __name__ == "__main__":
    main()
