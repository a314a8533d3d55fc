"""What an operation costs in verbs. Counts mean the same on Soft-RoCE as on a NIC, unlike times."""

from bench.running import Figures
from bench.stampede_cluster import StampedeCluster

KEYS = 1000
COUNTS = ("work_requests", "doorbells")


def verbs_per_operation(
    cluster: StampedeCluster, workload: str, clients: int, seconds: float
) -> list[Figures]:
    """A replica's counts include its heartbeats from just before the run and just after it."""
    cluster.load(KEYS)
    before = cluster.status()["replicas"]
    load = ("--workload", workload, "--clients", clients, "--keys", KEYS, "--no-load")
    result = cluster.bench(*load, "--seconds", seconds, "--warmup", 0)
    after = cluster.status()["replicas"]
    ops = max(1, result["ops"])

    def of_replica(name: str, count: str) -> float:
        return float(after[name]["transport"][count] - before[name]["transport"][count]) / ops

    rows = {"client": {count: result[f"client_{count}_per_op"] for count in COUNTS}}
    for name, replica in after.items():
        rows[f"{name} ({replica['role']})"] = {count: of_replica(name, count) for count in COUNTS}
    shared = {name: result[name] for name in ("ops", "errors", "fast_path_share")}
    return [
        {"part": part, **{f"{count}_per_op": row[count] for count in COUNTS}, **shared}
        for part, row in rows.items()
    ]
