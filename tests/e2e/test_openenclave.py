"""What is particular to a replica inside Open Enclave."""

import subprocess
import time

import pytest
from e2e.cluster import why_unavailable

from stampede.attestation import read_signed_image
from stampede.errors import StampedeError
from stampede.programs import find_enclave_image

pytestmark = pytest.mark.skipif(
    why_unavailable("openenclave") is not None, reason="the Open Enclave SDK is not installed"
)
FULL = "the enclave has no room for more keys"
MORE_KEYS_THAN_FIT = 1_000_000


def fill(cluster):
    cluster.put("first", "kept")
    load = ("--keys", MORE_KEYS_THAN_FIT, "--value-size", 1, "--seconds", 0)
    assert FULL in cluster.fails("bench", *load)


def test_the_enclave_is_entered_by_the_batch_and_left_alone_when_idle(new_cluster):
    on_loopback = ("--sequencer", "software", "--topology", "loopback")
    cluster = new_cluster("openenclave", *on_loopback, "--replicas", 1, "--durability", "memory")

    def counts():
        report = cluster.status()["replicas"]["replica-0"]
        return report["enclave_steps"], report["transport"]["packets_received"]

    start, (steps_at_start, _) = time.monotonic(), counts()
    time.sleep(0.5)
    idle_steps, idle_packets = counts()
    assert idle_steps - steps_at_start < 1000 * (time.monotonic() - start)

    cluster.bench("--workload", "write", "--value-size", 1000, "--seconds", 0.5, "--warmup", 0)
    steps, packets = counts()
    assert packets - idle_packets > 2 * (steps - idle_steps)


def test_a_full_heap_refuses_writes_and_the_cluster_goes_on(new_cluster):
    cluster = new_cluster("openenclave", "--durability", "memory")
    fill(cluster)
    assert FULL in cluster.fails("put", "k" * 200, "refused")
    assert cluster.get("first") == b"kept"
    cluster.put("first", "changed")
    status = cluster.converged()
    assert all(each and each["incarnation"] == 1 for each in status["replicas"].values())

    cluster.kill(status["leader"])
    assert cluster.get("first") == b"changed"
    assert FULL in cluster.fails("put", "k" * 200, "refused")
    cluster.run("del", "--timeout", 30, "--prefix", "user000000000")
    cluster.put("k" * 200, "accepted")


@pytest.mark.soak
@pytest.mark.timeout(900)
def test_a_full_heap_has_room_for_a_second_store_during_state_transfer(new_cluster):
    cluster = new_cluster("openenclave")
    fill(cluster)
    churn = ("--workload", "write", "--keys", 400_000, "--value-size", 1, "--no-load")
    cluster.bench(*churn, "--seconds", 5)  # Fills the history too.
    leader = cluster.converged()["leader"]
    laggard = next(name for name in cluster.replicas if name != leader)
    left_at = cluster.status()["replicas"][laggard]["log_end"]

    cluster.pause(laggard)
    while cluster.status()["replicas"][cluster.leader()]["log_start"] < left_at + 10_000:
        cluster.bench(*churn, "--seconds", 2)
    cluster.resume(laggard)
    cluster.bench(*churn, "--seconds", 5)

    after = cluster.converged()["replicas"]
    assert after[laggard]["counters"]["snapshots_received"] > 0
    assert all(each and each["incarnation"] == 1 for each in after.values())


def test_the_signed_image_reads_as_the_sdk_reads_it(tmp_path):
    image = find_enclave_image()
    cache = (image.parents[1] / "CMakeCache.txt").read_text()
    sdk = cache.partition("STAMPEDE_OPENENCLAVE:PATH=")[2].splitlines()[0]
    dump = subprocess.check_output([f"{sdk}/bin/oesign", "dump", "-e", image], text=True).split()
    signed = read_signed_image(image)
    assert f"mrenclave={signed.measurement.hex()}" in dump
    assert f"num_heap_pages={signed.heap_bytes // 4096}" in dump
    assert "debug=0" in dump

    (tmp_path / "cut").write_bytes(image.read_bytes()[:5000])
    for other in (image.with_suffix(""), tmp_path / "cut", image.with_name("stampede-replica")):
        with pytest.raises(StampedeError, match="is not a signed Open Enclave image"):
            read_signed_image(other)
