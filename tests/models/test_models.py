"""Checks the Spin models in models/ exhaustively, and that each weakened variant fails."""

import re
import subprocess
from pathlib import Path

import pytest

MODELS = Path(__file__).parents[2] / "models"
SIZES = [(crashed, lost) for crashed in range(4) for lost in range(4)]


def replicas(crashed, lost):
    return max(crashed, lost) + crashed + 1


def search(run, directory, optimise):
    """The verifier's report on `run`: a model's name and then its macros."""
    model, *macros = run.split()
    compiler = ["gcc", "-w", f"-O{int(optimise)}", "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=4000"]
    for command in (
        ["spin", *(f"-D{macro}" for macro in macros), "-a", MODELS / f"{model}.pml"],
        [*compiler, "pan.c", "-o", "pan"],
        ["./pan", "-n", "-m100000", "-w23" if optimise else "-w20"],
    ):
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def soak(*runs):
    return [pytest.param(run, marks=pytest.mark.soak) for run in runs]


def sound_runs():
    for crashed, lost in SIZES:
        count = replicas(crashed, lost)
        for early in range(lost + 1):
            size = f"F={crashed} M={lost} K={early}"
            breadth = count + min(early, 1)
            yield f"durability {size} SLOTS={3 if breadth <= 3 else 2 if breadth <= 5 else 1}"
            yield f"incarnations {size} VIEWS=2 RESTARTS={lost + 1}"
            if count > 1 and (count <= 3 or early == 0):
                yield f"incarnations {size} VIEWS=3 RESTARTS={3 if count <= 5 else 2}"
        for lies in ("", " LIES"):
            slots = 2 if count <= 4 else 1
            yield f"gaps F={crashed} M={lost} SLOTS={slots} VIEWS=2{lies}"


@pytest.mark.parametrize(
    "run",
    [
        "gaps F=1 M=1 SLOTS=2 VIEWS=1",
        "gaps F=1 M=1 SLOTS=2 VIEWS=1 LIES",
        "incarnations F=1 M=1 VIEWS=3 RESTARTS=2",
        "durability F=1 M=2 K=1 SLOTS=2",
        *soak(*sound_runs()),
        *soak(
            "incarnations F=1 M=1 VIEWS=4 RESTARTS=2",
            "incarnations F=1 M=1 VIEWS=3 RESTARTS=4",
            "incarnations F=1 M=1 VIEWS=4 RESTARTS=5 IN_TURN",
            "incarnations F=2 M=2 VIEWS=3 RESTARTS=5 IN_TURN",
            "incarnations F=3 M=3 VIEWS=3 RESTARTS=4 IN_TURN",
            "incarnations F=1 M=1 VIEWS=3 RESTARTS=4 MEMORY",
            "incarnations F=2 M=2 VIEWS=3 RESTARTS=3 MEMORY",
        ),
    ],
)
def test_the_rules_hold_in_every_state(run, tmp_path, request):
    is_small = "SLOTS=1" in run or "VIEWS=2" in run or not request.node.get_closest_marker("soak")
    report = search(run, tmp_path, optimise=not is_small)
    assert "errors: 0" in report, report
    assert not re.search("Search not completed|too small|MEMLIM bound", report), report
    print(f"{run}: {re.search(r'[0-9.e+]+ states', report)[0]}")


@pytest.mark.parametrize(
    "run",
    [
        "gaps F=1 M=1 SLOTS=1 VIEWS=1 BUG_STAMP_AFTER_AGREEING",
        "incarnations F=1 M=1 VIEWS=2 RESTARTS=1 BUG_PLAIN_MAJORITY",
        "durability F=1 M=1 K=1 SLOTS=1 BUG_EARLY_ACKS_ARE_FREE",
        *soak(
            "gaps F=1 M=1 SLOTS=1 VIEWS=1 BUG_AGREE_WHILE_HOLDING",
            "gaps F=2 M=2 SLOTS=1 VIEWS=1 BUG_ONE_AGREEMENT_IS_ENOUGH",
            "gaps F=1 M=1 SLOTS=1 VIEWS=2 BUG_AGREEMENT_OUTLIVES_VIEW",
            "gaps F=1 M=1 SLOTS=1 VIEWS=1 BUG_ONLY_NO_OPS_ARE_ANNOUNCED",
            "gaps F=1 M=1 SLOTS=2 VIEWS=1 LIES BUG_CONFIRMED_ENTRY_SYNCS_ALL",
            "incarnations F=1 M=1 VIEWS=3 RESTARTS=3 BUG_IGNORE_INCARNATIONS",
            "incarnations F=1 M=1 VIEWS=3 RESTARTS=3 BUG_PROMISE_FORGETS_TABLE",
            "incarnations F=0 M=1 VIEWS=3 RESTARTS=3 BUG_START_WITHOUT_TABLE",
            "incarnations F=1 M=1 VIEWS=4 RESTARTS=5 IN_TURN BUG_START_WITHOUT_TABLE",
            "incarnations F=1 M=1 VIEWS=2 RESTARTS=1 BUG_REJOIN_OLD_VIEW",
            "incarnations F=1 M=1 VIEWS=3 RESTARTS=3 BUG_PROMISE_NOT_SYNCED",
            "incarnations F=1 M=1 VIEWS=3 RESTARTS=3 BUG_COUNTED_UNTIL_UNSYNCED_INSTALL",
            "incarnations F=1 M=2 VIEWS=3 RESTARTS=2 BUG_NO_LEAST_QUORUM",
            "incarnations F=1 M=1 K=1 VIEWS=2 RESTARTS=2 BUG_EARLY_ACKS_ARE_FREE",
            "incarnations F=3 M=3 VIEWS=2 RESTARTS=4 BUG_ONE_HOST_TOO_MANY",
            "durability F=1 M=1 SLOTS=2 BUG_ANY_MAJORITY_IS_FAST",
            "durability F=1 M=2 SLOTS=2 BUG_TRUNCATE_WITHIN_VIEW",
            "durability F=1 M=1 SLOTS=2 BUG_LONGEST_LOG_WINS",
            "durability F=1 M=1 SLOTS=2 BUG_DROP_UNSYNCED_TAIL",
            "durability F=1 M=1 SLOTS=2 BUG_READS_WAIT_FOR_NOTHING",
            "durability F=1 M=1 SLOTS=2 BUG_LEADER_COUNTS_ITSELF_EARLY",
            "durability F=2 M=2 SLOTS=2 BUG_SYNCED_MARK_NOT_ON_DISK",
            "durability F=3 M=3 K=2 SLOTS=1 BUG_ONE_HOST_TOO_MANY",
        ),
    ],
)
def test_a_weakened_rule_is_caught(run, tmp_path):
    report = search(run, tmp_path, optimise=False)
    assert "assertion violated" in report, report
