"""What a healthy cluster does, on every back end."""

import hashlib
import json
import random
import shutil
import stat
from pathlib import Path

import pytest
from e2e.cluster import eventually
from e2e.traffic import capture, inject, our_packets

from stampede.dev.processes import ProcessTable
from stampede.state import State

MAX_VALUE_BYTES = 3 << 19
BRIEF = ("--keys", 200, "--warmup", 0, "--seconds", 0.3)


def expected_path(backend):
    return "host-only" if backend == "none" else "sequenced"


@pytest.mark.rdma
def test_put_get_and_del(shared):
    shared.run("put", "colour", "-5 °C; $(no shell) [a,b]")
    assert shared.get("colour").decode() == "-5 °C; $(no shell) [a,b]"
    shared.run("del", "colour")
    assert "not found" in shared.fails("get", "colour")


def test_status(shared, backend):
    status = shared.wait_for(lambda status: not status["waiting_for"])
    assert status["replicas"][status["leader"]]["role"] == "leader"
    assert status["view"] >= 1
    assert status["path"] == expected_path(backend)
    assert (status["epoch"] > 0) == (backend != "none")
    assert status["tee"] in (
        ("openenclave-simulation", "sgx") if backend == "openenclave" else ("simulated",)
    )
    assert status["tee"] in shared.run("status").stdout.decode()


@pytest.mark.rdma
def test_the_largest_value_and_a_range_larger_still(shared):
    generator = random.Random(1)
    values = {b"big/\xff": generator.randbytes(MAX_VALUE_BYTES), b"big/a": bytes(200_000)}
    for key, value in values.items():
        shared.put(key, value)
    listing = shared.run("get", "--timeout", 60, "--prefix", "big/").stdout
    assert listing == b"".join(key + b"\n" + values[key] + b"\n" for key in sorted(values))
    shared.run("del", "--prefix", "big/")
    assert shared.run("get", "--prefix", "big/", check=False).stdout == b""


def test_requests_take_one_round_trip(shared, backend):
    bench = shared.bench if backend == "none" else shared.bench_fast_path
    result = eventually(lambda: bench("--clients", 8, *BRIEF), lambda result: result["ops"])
    assert result["errors"] == 0
    assert 0 < result["p50_us"] <= result["p99_us"]
    assert result["busiest_replica_cpu_us_per_op"] > 0
    shared.converged()


def test_a_capture_shows_no_key_or_value(shared, tmp_path):
    key, value = b"the-key-in-plain-text", b"the-value-in-plain-text"
    with capture(shared, shared.leader(), tmp_path / "pcap"):
        shared.put(key, value * 500)
        assert shared.get(key) == value * 500
        shared.bench("--workload", "a", "--keys", 20, "--rate", 500, *BRIEF[2:])
    packets = our_packets(tmp_path / "pcap")
    assert sum(len(packet) for _, packet in packets) > 2 * len(value) * 500
    captured = (tmp_path / "pcap").read_bytes()
    for plain in (key, value, b"user0"):
        assert plain not in captured


def test_bad_packets_are_counted_and_change_nothing(shared, backend, tmp_path):
    leader = shared.wait_serving(expected_path(backend))["leader"]
    address = shared.address_of(leader)
    with capture(shared, leader, tmp_path / "pcap"):
        shared.put("guarded", "old" * 100)
    received = [p for ip, p in our_packets(tmp_path / "pcap") if address.startswith(f"{ip}:")]
    request = max((p for p in received if p.kind in (1, 3)), key=len)  # Ordered or direct.
    shared.put("guarded", "new")
    before = shared.converged()["replicas"][leader]

    def altered(**fields):
        packet = request.copy()
        for name, value in fields.items():
            setattr(packet, name, value)
        return bytes(packet)

    genuine = bytes(request)
    bad = {
        "rejected_replayed": genuine,
        "rejected_forged": genuine[:70] + bytes([genuine[70] ^ 1]) + genuine[71:],
        "rejected_truncated": genuine[:40],
        "rejected_oversized": genuine + bytes(1500),
        "rejected_unstamped": altered(kind=1, epoch=0, sequence=0, mac=0, balance=0),
        "rejected_foreign": altered(group=request.group + 1),
    }
    if request.epoch:
        bad["rejected_bad_stamp"] = altered(sequence=request.sequence + 1000)
    inject(shared, address, bad.values())
    if request.epoch:  # The sequencer gives a replay a new number.
        inject(shared, shared.spec()["group_address"], [bad["rejected_unstamped"]])

    def counted(status):
        counters = status["replicas"][leader]["counters"]
        return all(counters[name] > before["counters"][name] for name in bad)

    shared.wait_for(counted)
    assert shared.get("guarded") == b"new"
    after = shared.converged()["replicas"][leader]
    assert after["counters"]["operations_applied"] == before["counters"]["operations_applied"]


def test_no_secret_is_in_a_command_line_a_log_or_a_replicas_directory(shared):
    shared.put("key-at-rest", "value-at-rest")
    status = shared.converged()
    with State(shared.directory) as state:
        keyring, starts = state.keyring(), state.starts()
        traffic = keyring.traffic_keys(state.decisions().keys.current)
    keys = [keyring.root, keyring.owner_seed(), keyring.identity_key(0), keyring.identity_key(1)]
    keys += [traffic.stamp, traffic.channel, traffic.client, traffic.client_key(1)]
    keys += [traffic.stamp_key(1, epoch) for epoch in range(1, status["epoch"] + 1)]
    for id, start in starts.items():
        keys.append(keyring.disk_key(id, traffic.generation.number).key)
        keys.append(keyring.control_key(id, start.incarnation, start.measurement))
    secrets = [b"key-at-rest", b"value-at-rest", *keys, *(key.hex().encode() for key in keys)]

    places = [
        path for top in ("replica-*", "logs", "run") for path in shared.dir.glob(f"{top}/**/*")
    ]
    for process in ProcessTable(shared.directory).living().values():
        places += [Path(f"/proc/{process.pid}/{name}") for name in ("cmdline", "environ")]
    contents = {path: path.read_bytes() for path in places if path.is_file()}
    contents["status"] = json.dumps(status).encode()
    assert any("data" in Path(place).parts for place in contents)
    assert [place for place, text in contents.items() if any(s in text for s in secrets)] == []
    for path in (shared.directory.client_key, *shared.directory.controlplane.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.backends("software")
def test_an_oversized_value_is_one_line(shared):
    shared.put("kept", "as it was")
    assert "too large" in shared.fails("put", "kept", stdin=bytes(MAX_VALUE_BYTES + 1))
    assert shared.get("kept") == b"as it was"


@pytest.mark.backends("software")
def test_a_wrong_key_is_one_line_and_gets_nothing(shared, cluster_at, tmp_path):
    stranger = cluster_at(tmp_path)
    for name in ("client.json", "dev.json", "client.key"):
        shutil.copy(shared.dir / name, tmp_path)
    wrong = bytes(range(32))
    stranger.directory.client_key.write_text(wrong.hex())
    stranger.directory.run.symlink_to(shared.directory.run)
    try:
        assert "wrong key" in stranger.fails("put", "intruder", "1")

        # With the client's own check fooled, it is the replicas that refuse.
        config = json.loads(stranger.directory.client_config.read_text())
        config["key_sha256"] = hashlib.sha256(wrong).hexdigest()
        stranger.directory.client_config.write_text(json.dumps(config))
        forged = shared.counter("rejected_forged")
        assert "key" in stranger.fails("put", "--timeout", 0.3, "intruder", "1")
    finally:
        stranger.directory.run.unlink()
    assert shared.counter("rejected_forged") > forged
    assert "not found" in shared.fails("get", "intruder")
