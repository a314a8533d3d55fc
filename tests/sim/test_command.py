"""stampede-sim as its user runs it."""

import re
import subprocess

import pytest


@pytest.fixture
def simulate(build):
    def run(*arguments):
        command = [build / "bin" / "stampede-sim", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def test_a_seed_replays_exactly_and_tracing_changes_nothing(simulate):
    trace = simulate("--seed", 7, "--trace").stdout
    assert trace == simulate("--seed", 7, "--trace").stdout
    assert trace != simulate("--seed", 8, "--trace").stdout
    assert trace.endswith(simulate("--seed", 7).stdout)
    for words in ("StartView(", "ReplyPiece(", "commits", "faults stop"):
        assert words in trace


def test_seeds_do_not_depend_on_their_process_or_on_each_other(simulate):
    together = simulate("--seeds", 40)
    assert together.returncode == 0
    assert together.stdout == simulate("--seeds", 40, "--jobs", 3).stdout

    def fingerprint(run):
        return int(re.search(r"fingerprint (\w+)", run.stdout)[1], 16)

    alone = sum(fingerprint(simulate("--seed", seed)) for seed in range(1, 41))
    assert alone % 2**64 == fingerprint(together)


def test_a_path_that_was_never_reached_fails_the_run(simulate):
    run = simulate("--seeds", 1, "--require-coverage")
    assert run.returncode == 1
    assert "never reached: " in run.stdout
    assert "1 simulated runs passed, 0 failed" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--seeds", "many"], "--seeds needs a number"),
        (["--jobs", "0"], "--jobs needs a number from 1 to 256"),
        (["--trace"], "--trace needs --seed"),
        (["--sede", "1"], "unknown or incomplete option --sede"),
    ],
)
def test_a_bad_option_gets_one_line(simulate, arguments, cause):
    run = simulate(*arguments)
    assert run.returncode == 2
    assert cause in run.stderr
    assert run.stderr.count("\n") == 1
