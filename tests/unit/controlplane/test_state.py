import random
import sqlite3
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from stampede import audit, witness
from stampede.errors import StampedeError
from stampede.keys import Generation, WriteMark, derive_key
from stampede.state import State, new_cluster_id, read_root_key

CODE = b"m" * 32
ISSUER = """
import sys
from pathlib import Path
from stampede.directory import ClusterDirectory
from stampede.state import State
with State(ClusterDirectory(Path(sys.argv[1]))) as state:
    while True:
        sys.stdout.write(f"{state.issue_epoch('sequencer')}\\n")
        sys.stdout.flush()
"""


def admit(state, replica):
    return state.admit(replica, CODE, "simulated")


def test_only_a_first_incarnation_gets_the_first_view(directory, state):
    first = admit(state, 1)
    assert (first.starts[1].incarnation, first.first_view) == (1, WriteMark())
    with State(directory) as reopened:
        second = admit(reopened, 1)
    assert (second.starts[1].incarnation, second.first_view) == (2, None)


def test_racing_writers_issue_no_number_twice(directory):
    def issue(_):
        with State(directory) as state:
            return admit(state, 0).starts[0].incarnation, state.issue_epoch("sequencer")

    with ThreadPoolExecutor(4) as pool:
        for numbers in zip(*pool.map(issue, range(20)), strict=True):
            assert sorted(numbers) == list(range(1, 21))


def test_a_kill_at_any_moment_repeats_no_number_and_splits_no_change(directory):
    pauses, issued = random.Random(1), []
    for _ in range(6):
        command = [sys.executable, "-c", ISSUER, directory.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as issuer:
            issued.append(int(issuer.stdout.readline()))
            time.sleep(pauses.uniform(0, 0.01))
            issuer.kill()
            issued += map(int, issuer.stdout)
    assert issued == sorted(set(issued))
    with State(directory) as state:
        logged = [entry for entry in state.audit_log() if entry.topic == "views"]
        assert len(logged) == state.cluster().epoch >= issued[-1]


def test_a_flood_of_refusals_pushes_nothing_else_out_of_the_audit_log(state, monkeypatch):
    monkeypatch.setattr(audit, "MAX_REFUSALS", 3)
    for number in range(6):
        state.log("refusal", str(number))
    founding, *refusals = (entry.text for entry in state.audit_log())
    assert (founding.split()[0], refusals) == ("founded", ["3", "4", "5"])


def claim(keyring, slot, **changes):
    """As incarnation 1 of replica 0 makes it."""
    report = struct.pack(">QQ16sII", 1, slot, b"d" * 16, 1, 1)
    proof = derive_key(keyring.control_key(0, 1, CODE), "report", report)
    fields = {"incarnation": 1, "report": report.hex(), "report_proof": proof.hex()}
    return SimpleNamespace(**fields | changes)


def hear(state, reports):
    witness.record_witness(state, witness.testimonies(state, reports))


def test_the_witness_only_rises(state):
    keyring = state.keyring()
    admit(state, 0)
    for slot in (5, 9, 7):
        hear(state, {0: claim(keyring, slot)})
    state.raise_witness(keyring.cluster_id, WriteMark(8))
    assert state.cluster().witness == WriteMark(9, b"d" * 16)


@pytest.mark.parametrize(
    "lie",
    [
        {"report_proof": "00" * 32},
        {"report_proof": "zz"},
        {"report": "01" * 40},
        {"report": "01"},
        {"incarnation": 2},
        {"incarnation": -1},
    ],
)
def test_a_host_cannot_invent_a_witness(state, lie):
    keyring = state.keyring()
    admit(state, 0)
    hear(state, {0: claim(keyring, 3)})
    hear(state, {0: claim(keyring, 99, **lie), 1: claim(keyring, 99)})
    assert state.cluster().witness.slot == 3


def test_restored_data_shares_no_key_with_the_old_cluster(state):
    old = state.keyring()
    admit(state, 0)
    epoch = state.issue_epoch("sequencer")
    hear(state, {0: claim(old, 50)})
    restored = WriteMark(20, b"r" * 16)
    state.start_generation(new_cluster_id(), restored)
    assert admit(state, 0).first_view == restored

    hear(state, {0: claim(old, 60)})
    state.raise_witness(old.cluster_id, WriteMark(60))
    assert (state.cluster().generation, state.cluster().witness) == (2, restored)
    assert state.issue_epoch("sequencer") > epoch
    keys = []
    for keyring in (old, state.keyring()):
        keys += [keyring.identity_key(1), keyring.control_key(0, 1, CODE)]
        for number in (1, 2):
            traffic = keyring.traffic_keys(Generation(number))
            keys += [traffic.stamp, traffic.channel, traffic.client]
            keys += [keyring.disk_key(replica, number).key for replica in (0, 1)]
    assert len(set(keys)) == len(keys)


def test_state_of_another_format_is_refused(directory):
    db = sqlite3.connect(directory.state)
    db.execute("PRAGMA user_version = 2")
    db.close()
    with pytest.raises(StampedeError, match="format 2"):
        State(directory)
    directory.state.write_bytes(b"not a database" * 100)
    with pytest.raises(StampedeError, match="cannot use"):
        State(directory)


def test_a_root_key_reads_the_same_however_it_was_saved(directory, state):
    text = directory.root_key.read_text()
    directory.root_key.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_root_key(directory.root_key) == state.root_key
    directory.root_key.write_text(text[:-3])
    with pytest.raises(StampedeError, match="not a root key") as refusal:
        read_root_key(directory.root_key)
    assert state.root_key.hex()[:8] not in str(refusal.value)
