"""`python -m bench` runs, and its ratios mean what the manual says. Nothing here judges speed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SETUP = "software-disk"
BRIEFLY = ("--rounds", "1", "--seconds", "0.5", "--keys", "100")


@pytest.fixture
def bench(tmp_path):
    def run(*arguments):
        report = tmp_path / "report.json"
        command = [sys.executable, "-m", "bench", "--json", report, *arguments]
        table = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        assert b"simulated" in table
        return json.loads(report.read_text())["results"]

    return run


def test_compare(bench):
    results = bench("compare", "--contender", SETUP, "--row", "lone-write", *BRIEFLY)
    (run,) = results["rows"]["lone-write"][SETUP]["runs"]
    assert (run["workload"], run["clients"], run["path"]) == ("write", 1, "sequenced")


@pytest.mark.soak
@pytest.mark.timeout(900)
@pytest.mark.skipif(not shutil.which("etcd"), reason="etcd is not installed")
def test_etcd_runs_at_the_best_of_its_sweep(bench):
    contenders = ("--contender", "etcd", "--contender", SETUP)
    results = bench("compare", *contenders, "--row", "ycsb-b", "--row", "lone-read", *BRIEFLY)
    best = max(results["etcd_sweeps"]["ycsb-b"], key=lambda attempt: attempt["ops_per_s"])
    loaded, lone = results["rows"]["ycsb-b"], results["rows"]["lone-read"]
    assert loaded["etcd"]["runs"][0]["clients"] == best["clients"]
    assert loaded[SETUP]["times_etcd"] == loaded[SETUP]["ops_per_s"] / loaded["etcd"]["ops_per_s"]
    assert lone[SETUP]["times_etcd"] == lone["etcd"]["p50_us"] / lone[SETUP]["p50_us"]
