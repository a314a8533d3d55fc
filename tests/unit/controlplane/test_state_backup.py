import stat
from types import SimpleNamespace

import pytest
from unit.controlplane.descriptions import describe

from stampede.daemon.memo import MemoKeeper
from stampede.daemon.provisioning import policy_for
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.governance import Governed
from stampede.keys import WriteMark
from stampede.spec import AttestationSpec
from stampede.state import State, new_cluster_id
from stampede.state_backup import Trust, back_up_state, restore_state


@pytest.fixture
def backup(directory, tmp_path):
    describe(directory)
    back_up_state(directory, tmp_path / "backup")
    return tmp_path / "backup"


def test_a_backup_is_sealed_and_replaces_no_file(directory, backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert b"replica-0" not in backup.read_bytes()
    with pytest.raises(StampedeError, match="never replaces"):
        back_up_state(directory, backup)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda content: b"", "not a backup"),
        (lambda content: content[:10], "cut short"),
        (lambda content: content[:20], "damaged"),
        (lambda content: content[:-1], "damaged"),
        (lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:], "damaged"),
    ],
)
def test_a_damaged_backup_changes_nothing(directory, backup, harm, cause):
    backup.write_bytes(harm(backup.read_bytes()))
    with pytest.raises(StampedeError, match=cause):
        restore_state(directory, backup, None, None)
    with State(directory) as state:
        assert state.issue_epoch("sequencer") == 1


def test_only_its_root_key_opens_it(backup, tmp_path):
    with pytest.raises(StampedeError, match="another root key"):
        restore_state(ClusterDirectory(tmp_path / "new"), backup, bytes(32), None)
    assert not (tmp_path / "new").exists()


def test_one_from_before_a_restore_of_the_data_changes_nothing(directory, backup):
    with State(directory) as state:
        state.start_generation(new_cluster_id(), WriteMark())
    with pytest.raises(StampedeError, match="lacks the cluster's keys"):
        restore_state(directory, backup, None, None)
    with State(directory) as state:
        assert (state.cluster().generation, state.cluster().standing) == (2, "current")


def test_a_restored_state_issues_nothing(directory, backup):
    restore_state(directory, backup, None, None)
    with State(directory) as state:
        for issue in (lambda: state.issue_epoch("sequencer"), lambda: state.admit(0, b"", "")):
            with pytest.raises(StampedeError, match="issues nothing"):
                issue()


def test_one_restored_on_trust_has_a_new_era_new_keys_and_no_clients(directory, backup):
    restore_state(directory, backup, None, Trust(2, (b"m",)))
    with State(directory) as state:
        admission = state.admit(0, b"m", "")
        listed = AttestationSpec(measurements=("aa",), signers=("bb",))
        policy = policy_for(SimpleNamespace(dev=True, attestation=listed), state)
    assert (policy.measurements, policy.signers) == ({b"m"}, set())
    assert admission.starts[0].incarnation >> 24 == 2
    assert admission.decisions.keys.current.number >> 24 == 2
    assert (admission.first_view, admission.decisions.clients) == (None, ())
    with pytest.raises(StampedeError, match="has had era 2"):
        restore_state(directory, backup, None, Trust(2, (b"m",)))


def test_a_memo_that_cannot_be_read_costs_no_era(directory, backup):
    restore_state(directory, backup, None, None)
    cluster = SimpleNamespace(read=lambda: Governed(era=0, version=1, memo=b"{}", grants={}))
    with State(directory) as state, pytest.raises(StampedeError, match="another version"):
        MemoKeeper(directory, lambda _: cluster).take_over(state, lambda _: {})


def test_a_kill_right_after_taking_over_does_not_outdate_it(directory, backup):
    restore_state(directory, backup, None, None)
    stored = Governed(era=0, version=50, memo=b"", grants={})
    cluster = SimpleNamespace(read=lambda: stored, claim=lambda *_: stored)
    with State(directory) as state:
        MemoKeeper(directory, lambda _: cluster).take_over(state, lambda _: {})
        stored = Governed(era=1, version=50, memo=b"", grants={})
        MemoKeeper(directory, lambda _: cluster).check(state)
        assert state.issue_epoch("sequencer") == (1 << 24) + 1
