"""Every figure of a run, as results.json holds it."""

import os
import platform
import re
import statistics
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench.cases import Case
from bench.etcd import Attempt
from bench.running import ROOT, Figures, run
from stampede.errors import StampedeError


@dataclass
class Outcome:
    runs: list[Figures] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    skipped: str | None = None

    def values(self, figure: str) -> list[float]:
        return [each[figure] for each in self.runs if each.get(figure) is not None]

    def median(self, figure: str) -> float | None:
        return statistics.median(values) if (values := self.values(figure)) else None


@dataclass
class Results:
    version: Literal[1]
    machine: dict[str, str]
    deployed: bool  # Of a cluster that was there already.
    sections: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    etcd_searches: dict[str, list[Attempt]] = field(default_factory=dict)  # By workload.
    cases: dict[str, Outcome] = field(default_factory=dict)

    def of(self, case: Case) -> Outcome:
        return self.cases.get(case.name, Outcome())


def describe_machine(disk: Path) -> dict[str, str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    machine = {
        "Processor": processor[1] if processor else platform.machine(),
        "Cores": str(len(os.sched_getaffinity(0))),
        "Memory": f"{memory / (1 << 30):.1f} GiB",
        "Kernel": platform.release(),
        "File system": run("findmnt", "--noheadings", "--output=FSTYPE", "--target", disk).strip(),
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "Date": time.strftime("%Y-%m-%d"),
    }
    with suppress(StampedeError, OSError):
        machine["Commit"] = run("git", "describe", "--always", "--dirty", cwd=ROOT).strip()
    return machine
