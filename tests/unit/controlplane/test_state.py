import sqlite3
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from stampede.errors import StampedeError
from stampede.keys import WriteMark
from stampede.replicas import Mark
from stampede.state import State, new_cluster_id, read_root_key
from stampede.witness import record_witness


def test_only_a_first_incarnation_gets_the_first_view(directory, state):
    first = state.admit(1)
    assert (first.incarnations, first.first_view) == ({0: 1, 1: 1, 2: 1}, WriteMark())
    with State(directory) as reopened:
        second = reopened.admit(1)
    assert (second.incarnations, second.first_view) == ({0: 1, 1: 2, 2: 1}, None)


def test_racing_writers_issue_no_number_twice(directory):
    def issue(_):
        with State(directory) as state:
            return state.admit(0).incarnations[0], state.issue_epoch("sequencer")

    with ThreadPoolExecutor(4) as pool:
        for numbers in zip(*pool.map(issue, range(20)), strict=True):
            assert sorted(numbers) == list(range(1, 21))


def claim(keyring, slot, **changes):
    proof = keyring.witness_proof(WriteMark(slot, b"d" * 16)).hex()
    fields = {"slot": slot, "digest": (b"d" * 16).hex(), "proof": proof} | changes
    return SimpleNamespace(
        witness=Mark(fields["slot"], fields["digest"]), witness_proof=fields["proof"]
    )


def test_the_witness_only_rises(state):
    keyring = state.keyring()
    record_witness(state, [claim(keyring, 5), claim(keyring, 9)])
    record_witness(state, [claim(keyring, 7)])
    state.raise_witness(keyring.cluster_id, WriteMark(8))
    assert state.cluster().witness == WriteMark(9, b"d" * 16)


@pytest.mark.parametrize(
    "lie", [{"proof": "00" * 32}, {"proof": "zz"}, {"digest": "64" * 17}, {"digest": "65" * 16}]
)
def test_a_host_cannot_invent_a_witness(state, lie):
    keyring = state.keyring()
    record_witness(state, [claim(keyring, 99, **lie), claim(keyring, 3)])
    assert state.cluster().witness.slot == 3


def test_a_new_generation_shares_nothing_with_the_old(state):
    old = state.keyring()
    state.admit(0)
    epoch = state.issue_epoch("sequencer")
    record_witness(state, [claim(old, 50)])
    restored = WriteMark(20, b"r" * 16)
    state.start_generation(new_cluster_id(), restored)

    record_witness(state, [claim(old, 60)])
    state.raise_witness(old.cluster_id, WriteMark(60))
    assert (state.cluster().generation, state.cluster().witness) == (2, restored)
    assert state.admit(0).first_view == restored
    assert state.issue_epoch("sequencer") > epoch
    keys = [*vars(old.secrets(0)).values(), *vars(state.keyring().secrets(0)).values()]
    assert len(set(keys)) == len(keys)
    assert old.secrets(0).disk != old.secrets(1).disk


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
