"""`python -m bench` runs, and its ratios mean what the manual says. Nothing here judges speed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from e2e.deployment import Deployment

ROOT = Path(__file__).parents[2]
BRIEFLY = ("--rounds", "1", "--seconds", "0.6", "--warmup", "0")


def bench(out, *arguments, **environment):
    command = [sys.executable, "-m", "bench", *arguments, "--out", out]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def cases(out):
    return json.loads((out / "results.json").read_text())["cases"]


def row(out, start):
    lines = (out / "report.md").read_text().splitlines()
    line = next(line for line in lines if line.startswith(f"| {start}"))
    return [cell.strip() for cell in line[2:-2].split(" | ")]


def test_a_run_outlives_a_broken_peer_and_skips_a_missing_one(tmp_path):
    broken = tmp_path / "etcd"
    broken.write_text("#!/bin/sh\necho 'cannot <start> | today' >&2\nexit 1\n")
    broken.chmod(0o700)
    done = bench(
        tmp_path,
        *("run", "--section=paths", "--only=etcd", "--only=nopaxos", "--only=unreplicated"),
        *BRIEFLY,
        PATH=f"{tmp_path}:{os.environ['PATH']}",
        NOPAXOS_DIR=str(tmp_path),
    )
    assert done.returncode == 1
    assert done.stderr.endswith("bench: 3 of the runs failed\n"), done.stderr
    assert "simulated" in done.stdout

    found = cases(tmp_path)
    assert found["etcd: b"]["failures"] == ["etcd failed: cannot <start> | today"]
    assert "github.com/UWSysLab/NOPaxos" in found["nopaxos: write clients=1"]["skipped"]
    (run,) = found["unreplicated-disk: write clients=1"]["runs"]
    assert (run["workload"], run["clients"], run["path"]) == ("write", 1, "host-only")

    page = (tmp_path / "report.html").read_text()
    assert 'src="data:image/png;base64,' in page
    assert "cannot &lt;start&gt; | today" in page
    assert row(tmp_path, "etcd ")[-1] == r"failed: etcd failed: cannot \<start> \| today"


def test_targets_are_judged_by_the_ratio_of_medians(tmp_path):
    def runs(figure, *values):
        return {"runs": [{figure: value, "errors": 0} for value in values]}

    results = {
        "version": 1,
        "machine": {"Cores": "2", "Processor": "made up"},
        "deployed": False,
        "sections": ["targets"],
        "cases": {
            "xdp-disk: write": runs("ops_per_s", 2500, 9000, 2000),
            "etcd: write": runs("ops_per_s", 100, 100, 50),
            "xdp-memory: write clients=1": runs("p50_us", 45),
            "echo: write clients=1": runs("p50_us", 30),
            "xdp-memory: write clients=32 batch=1": runs("ops_per_s", 500),
            "nopaxos: write clients=32 batch=1": {"skipped": "it is not there"},
            "etcd: b": {"failures": ["it broke"]},
            "xdp-disk: b": runs("ops_per_s", 1000),
            "raft-disk: b": runs("ops_per_s", 100),
            "raft-disk crypto=False: b": runs("ops_per_s", 160),
        },
    }
    (tmp_path / "results.json").write_text(json.dumps(results))
    done = bench(tmp_path, "report")
    assert done.returncode == 0, done.stderr
    assert row(tmp_path, "Durable writes")[-4:] == ["25", "25 to 90", "at least 25", "met"]
    assert row(tmp_path, "Lone request, in memory  ")[-2:] == ["at most 1.4", "missed"]
    assert row(tmp_path, "One operation a packet")[-2:] == ["at least 5.3", "missed"]
    assert row(tmp_path, "YCSB-B, durable")[-1] == "failed"
    assert row(tmp_path, "Raft, YCSB-B, crypto")[-4::3] == ["1.60", "missed"]
    assert row(tmp_path, "Python client")[-1] == "not run"


def test_a_deployed_cluster_is_measured_and_left_running(tmp_path):
    out = tmp_path / "report"
    with Deployment(tmp_path) as cluster:
        cluster.up()
        cluster.put("colour", "blue")
        done = bench(out, "run", "--cluster", cluster.dir, "--section=open-loop", *BRIEFLY)
        assert done.returncode == 0, done.stderr
        first = cases(out)
        (closed,), (half,) = first["deployed: b"]["runs"], first["deployed: b share=0.5"]["runs"]
        assert half["rate"] == round(closed["ops_per_s"] / 2)
        assert f"{cluster.subnet}.3" in row(out, "Replicas")[1]

        client = ("--cluster", cluster.directory.client)
        done = bench(out, "run", *client, "--section=closed-loop", *BRIEFLY, "--resume")
        assert done.returncode == 0, done.stderr
        assert cases(out)["deployed: b"]["runs"] == [closed]
        assert len(cases(out)["deployed: b clients=8"]["runs"]) == 1
        assert cluster.get("colour") == b"blue"

        refused = bench(out, "run", *client, "--section=failover")
        assert "starts clusters of its own" in refused.stderr


@pytest.mark.soak
@pytest.mark.timeout(3600)
@pytest.mark.skipif(not shutil.which("etcd"), reason="etcd is not installed")
def test_every_section_runs_with_etcd_at_its_best(tmp_path):
    done = bench(tmp_path, "run", "--full", "--rounds=1", "--seconds=1")
    assert done.returncode == 0, done.stderr
    (run,) = cases(tmp_path)["etcd: b"]["runs"]
    attempts = json.loads((tmp_path / "results.json").read_text())["etcd_searches"]["b"]
    best = max(attempts, key=lambda attempt: attempt["ops_per_s"])["concurrency"]
    assert (run["clients"], run["connections"]) == (best["clients"], best["connections"])
