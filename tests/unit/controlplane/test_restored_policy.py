"""No way of restoring a control plane brings back an older attestation policy."""

import shutil
from dataclasses import replace

import msgspec
import pytest
from unit.controlplane.descriptions import describe

from stampede.attestation import Tcb
from stampede.daemon.memo import Memo, MemoKeeper
from stampede.daemon.provisioning import policy_for
from stampede.directory import ClusterDirectory
from stampede.errors import StampedeError
from stampede.governance import Governed
from stampede.spec import load_spec
from stampede.state import State, read_root_key
from stampede.state_backup import Trust, back_up_state, restore_state

TRUST = Trust(5, (b"m",))
LENIENT = 'allow_debug = true\naccepted_tcb = ["up_to_date", "out_of_date"]'


class Story:
    """A mock cluster. Policy 1 is in the backup "1" and in `copy`; policy 2 in "2" and the memo."""

    def __init__(self, directory, home):
        self._home = home
        self._stored = Governed(era=0, version=0, memo=b"", grants={})
        self._root_key = read_root_key(directory.root_key)
        self.own, self.empty = directory, ClusterDirectory(home / "empty")
        describe(directory, 1, LENIENT)
        back_up_state(directory, home / "1")
        self.copy = ClusterDirectory(shutil.copytree(directory.path, home / "copy"))
        describe(directory, 2)
        self.start(directory)
        back_up_state(directory, home / "2")

    def read(self):
        return self._stored

    def claim(self, _, era):
        self._stored = replace(self._stored, era=era)
        return self._stored

    def write(self, era, version, memo, grants):
        self._stored = Governed(era=era, version=version, memo=memo, grants=grants)

    def restore(self, directory, backup=None, trust=None):
        restore_state(directory, backup and self._home / backup, self._root_key, trust)

    def start(self, directory):
        """Gives the policy that then holds."""
        keeper = MemoKeeper(directory, lambda _: self)
        with State(directory) as state:
            if state.cluster().standing != "current":
                keeper.take_over(state, lambda _: {})
            keeper.check(state)
            keeper.write(state)
        spec = load_spec(directory)
        assert msgspec.json.decode(self._stored.memo, type=Memo).spec == spec
        return spec.attestation.min_security_version


@pytest.fixture
def story(directory, tmp_path_factory):
    return Story(directory, tmp_path_factory.mktemp("story"))


@pytest.mark.parametrize("backup", [None, "1", "2"])
@pytest.mark.parametrize("has_stood_down", [False, True])
def test_an_old_copy_gets_the_newest(story, backup, has_stood_down):
    if has_stood_down:
        with pytest.raises(StampedeError, match="out of date"):
            story.start(story.copy)
    story.restore(story.copy, backup)
    assert story.start(story.copy) == 2


def test_an_old_description_alone_is_replaced(story):
    shutil.copy(story.copy.spec, story.own.spec)
    assert story.start(story.own) == 2


@pytest.mark.parametrize("backups", [("1", "2"), ("2", "1")])
def test_of_two_backups_the_newer_description_stays(story, backups):
    for backup in backups:
        story.restore(story.empty, backup)
    assert load_spec(story.empty).attestation.min_security_version == 2


@pytest.mark.parametrize("place", ["own", "empty"])
@pytest.mark.parametrize("backup", [None, "1", "2"])
def test_a_reconfigure_outlasts_later_restores(story, place, backup):
    directory = getattr(story, place)
    story.restore(directory, "1")
    describe(directory, 3)
    story.restore(directory)
    story.restore(directory, backup, TRUST)
    assert story.start(directory) == 3


def test_without_the_cluster_only_a_reconfigure_grants_leniency(story):
    def leniency():
        with State(story.empty) as state:
            policy = policy_for(load_spec(story.empty), state)
        return policy.allow_debug, Tcb.OUT_OF_DATE in policy.accepted_tcb

    story.restore(story.empty, "1", TRUST)
    assert leniency() == (False, False)
    describe(story.empty, 1, LENIENT)
    assert leniency() == (True, True)


def sequencer_key(directory):
    return load_spec(directory).sequencers[0].host_key


@pytest.mark.parametrize("enrolled_again", [False, True])
def test_a_reconfigure_after_a_restore_revives_no_sequencers_key(story, enrolled_again):
    describe(story.own, 2, sequencer=False)
    describe(story.own, 2, sequencer=enrolled_again)
    story.start(story.own)
    story.restore(story.empty, "1")
    describe(story.empty, 3)
    assert story.start(story.empty) == 3
    assert sequencer_key(story.empty) == (sequencer_key(story.own) if enrolled_again else "")
    describe(story.empty, 3)
    assert sequencer_key(story.empty) not in ("", sequencer_key(story.copy))


def test_a_sequencer_that_was_enrolled_after_the_last_memo_keeps_its_key(story):
    for sequencer in (False, True):
        describe(story.own, 2, sequencer=sequencer)
    key = sequencer_key(story.own)
    story.restore(story.own)
    story.start(story.own)
    assert sequencer_key(story.own) == key != sequencer_key(story.copy)


def test_a_new_clusters_description_is_newer_than_its_predecessors(story):
    story.restore(story.empty, "2")
    story.own.spec.unlink()
    describe(story.own, 5)
    assert load_spec(story.own).edition > load_spec(story.empty).edition
