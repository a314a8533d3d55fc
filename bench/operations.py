"""What clients notice while an operator changes a cluster under load."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from bench.running import Figures, Job, run, say, scratch_directory
from bench.stampede_cluster import StampedeCluster
from stampede.cli.client import client_command
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.programs import find_enclave_image, find_program

KEYS = 10_000
LEAD_IN_SECONDS = 2.5  # Past the load's start and its warm-up.
LEAD_OUT_SECONDS = 1
RECORDED_PER_SECOND = 1000


@contextmanager
def own_programs(disk: Path) -> Iterator[Path]:
    """Clusters that start in the block run a copy of the replica, which an upgrade may replace."""
    with scratch_directory(disk) as programs:
        shutil.copy(find_program("stampede-replica"), programs)
        with suppress(StampedeError):
            shutil.copy(find_enclave_image(), programs)
        search = f"{programs}:{os.environ.get('STAMPEDE_BIN', '')}"
        with patch.dict(os.environ, STAMPEDE_BIN=search):
            yield programs


def _operate(cluster: StampedeCluster, *words: object) -> None:
    run(find_program("stampede"), "--dir", cluster.directory, *words)


def _move_leader(cluster: StampedeCluster, _programs: Path) -> None:
    status = cluster.status()
    _operate(cluster, "leader", "move", max(set(status["replicas"]) - {status["leader"]}))


def _replace_leader(cluster: StampedeCluster, _programs: Path) -> None:
    _operate(cluster, "members", "replace", cluster.status()["leader"])


def _grow_and_shrink(cluster: StampedeCluster, _programs: Path) -> None:
    _operate(cluster, "members", "add")
    _operate(cluster, "members", "remove", "replica-0", "replica-1")


def _upgrade(cluster: StampedeCluster, programs: Path) -> None:
    """The same code with one byte appended, which a simulated enclave measures apart."""
    for program in list(programs.glob("stampede-*")):
        draft = Path(shutil.copy(program, programs / "draft"))
        with draft.open("ab") as file:
            file.write(b"\0")
        draft.replace(program)
    _operate(cluster, "upgrade")


CHANGES: dict[str, Callable[[StampedeCluster, Path], None]] = {
    "nothing": lambda _cluster, _programs: time.sleep(2),
    "rotate-keys": lambda cluster, _programs: _operate(cluster, "keys", "rotate"),
    "move-leader": _move_leader,
    "replace-leader": _replace_leader,
    "3-5-3": _grow_and_shrink,
    "upgrade": _upgrade,
}


def measure(
    cluster: StampedeCluster, programs: Path, change: str, workload: str, rate: int | None
) -> Figures:
    """Beside the load, a second client records a history for the checker."""
    checker, history = find_program("check-history"), programs / "history.jsonl"
    recording = [*client_command(ClusterDirectory(cluster.directory)), "history", "--out", history]
    options = [
        "--workload",
        workload,
        "--no-load",
        "--seconds",
        3600,
        *["--rate", rate] * bool(rate),
    ]
    cluster.load(KEYS)
    with (
        cluster.start_bench(*options) as load,
        Job([*recording, "--rate", RECORDED_PER_SECOND, "--seconds", 3600]) as recorder,
    ):
        time.sleep(LEAD_IN_SECONDS)
        start = time.monotonic()
        CHANGES[change](cluster, programs)
        seconds = time.monotonic() - start
        time.sleep(LEAD_OUT_SECONDS)
        load.stop()
        recorder.stop()
        figures = load.figures()
        recorder.output()
    recorded = [json.loads(line) for line in history.read_bytes().splitlines()]
    say(f"{change}: a stall of {figures['longest_stall_ms']:.0f} ms")
    return {
        "change": change,
        "seconds": seconds,
        "ops_per_s": round(figures["ops_per_s"]),
        "longest_stall_ms": figures["longest_stall_ms"],
        "slowest_op_ms": figures["max_us"] / 1000,
        "failed": figures["errors"] + sum(each["outcome"] != "committed" for each in recorded),
        "checked_ops": len(recorded),
        "history": run(checker, history).strip(),
    }
