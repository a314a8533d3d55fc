"""A system that is up, and the one way in which every system is measured."""

import os
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from bench.cases import Load
from bench.running import Command, Figures, Job
from stampede.errors import StampedeError

LOADING_SECONDS = 300
# The counters are read a little before the load ends, so that they cover no idle time.
METERED_SHARE = 0.95
KILL_AFTER_SECONDS = 1
FAILOVER_SECONDS = 4


class NotInstalled(StampedeError):
    """The setup cannot run on this machine, so its cases are skipped."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    warmup: float
    rate: float | None = None  # Of an open loop.


@dataclass(frozen=True)
class Usage:
    """What one replica has used since it started."""

    cpu_us: float
    packets: int | None = None  # Sent and received.


class Contender(ABC):
    marker = "measuring"  # What its driver says on standard error as the timed phase begins.
    is_local = True

    @abstractmethod
    def driver(self, load: Load, timing: Timing) -> Command:
        """The program that offers the load."""

    @abstractmethod
    def usage(self) -> dict[str, Usage]:
        """By replica."""

    def figures(self, driver: Job) -> Figures:
        return driver.figures()

    def kill(self, victim: str) -> None:
        raise StampedeError(f"it has no {victim} to kill")


def workload_options(load: Load, timing: Timing) -> list[object]:
    """Those that the drivers of the key-value workloads share."""
    return [
        *("--workload", load.workload, "--keys", load.keys, "--value-size", load.value_size),
        *("--seconds", timing.seconds, "--warmup", timing.warmup),
        *(("--rate", timing.rate) if timing.rate else ()),
    ]


def process_cpu_us(pid: int) -> float:
    """Of all its threads. The clock's id is made as clock_getcpuclockid(3) makes it."""
    return time.clock_gettime_ns((~pid << 3) | 2) / 1000


def machine_cpu_us() -> float:
    ticks = Path("/proc/stat").read_text().split()[1:8]
    user, nice, system, _idle, _io_wait, irq, soft_irq = map(int, ticks)
    return (user + nice + system + irq + soft_irq) * 1e6 / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Reading:
    replicas: dict[str, Usage]
    driver_cpu_us: float
    machine_cpu_us: float
    at: float

    @classmethod
    def of(cls, contender: Contender, driver: Job) -> "Reading":
        replicas = contender.usage()
        return cls(replicas, process_cpu_us(driver.pid), machine_cpu_us(), time.monotonic())


def costs(before: Reading, after: Reading, ops_per_s: float) -> Figures:
    ops = ops_per_s * (after.at - before.at)
    pairs = [(before.replicas[n], use) for n, use in after.replicas.items() if n in before.replicas]
    cpu = [(new.cpu_us - old.cpu_us) / ops for old, new in pairs]
    packets = [
        (new.packets - old.packets) / ops for old, new in pairs if new.packets and old.packets
    ]
    return {
        "machine_cpu_us_per_op": (after.machine_cpu_us - before.machine_cpu_us) / ops,
        "client_cpu_us_per_op": (after.driver_cpu_us - before.driver_cpu_us) / ops,
        "busiest_replica_cpu_us_per_op": max(cpu, default=None),
        "replicas_packets_per_op": sum(packets) if packets else None,
        "busiest_replica_packets_per_op": max(packets, default=None),
    }


def measure(contender: Contender, load: Load, timing: Timing) -> Figures:
    if load.kill:
        return _measure_failover(contender, load, load.kill, timing.warmup)
    with _start(contender, load, timing) as driver:
        driver.wait_for(contender.marker)
        before = Reading.of(contender, driver)
        time.sleep(timing.seconds * METERED_SHARE)
        after = Reading.of(contender, driver) if driver.running() else None
        figures = contender.figures(driver)
    if not figures["ops_per_s"]:
        raise StampedeError(f"no operation succeeded: {figures.get('last_error')}")
    figures.pop("timeline", None)
    if after:
        figures |= costs(before, after, figures["ops_per_s"])
    if not contender.is_local:
        figures["machine_cpu_us_per_op"] = None
    return figures


def _measure_failover(contender: Contender, load: Load, victim: str, warmup: float) -> Figures:
    with _start(contender, load, Timing(FAILOVER_SECONDS, warmup)) as driver:
        driver.wait_for(contender.marker)
        began = time.monotonic()
        time.sleep(KILL_AFTER_SECONDS)
        killed_at = time.monotonic() - began
        contender.kill(victim)
        return contender.figures(driver) | {"killed_at_s": killed_at}


def _start(contender: Contender, load: Load, timing: Timing) -> Job:
    limit = LOADING_SECONDS * min(1, 0.15 + load.keys / 1e6) + timing.warmup + 3 * timing.seconds
    return Job(contender.driver(load, timing), seconds=limit)
