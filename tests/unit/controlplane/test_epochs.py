from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stampede.daemon.epochs import SequencerWatch
from stampede.errors import StampedeError
from stampede.sequencers import GroupStatus, Member, SequencerError, Status
from stampede.sequencers.interface import RENEWAL_NUMBER
from stampede.spec import SequencerSpec

NAMES = ("sequencer", "standby")
MISHAPS = ("reboot", "vanish", "return", "run out", "lose an answer")
SPEC = SimpleNamespace(
    group=1,
    sequencers=[SequencerSpec(name, "software") for name in NAMES],
    group_address=":1",
    group_endpoint=("", 1),
    replicas=(),
    members=lambda _name, _replicas: (Member("", 1),),
)


class FakeSequencer:
    def __init__(self, programmed):
        self.programmed = programmed
        self.groups = {}
        self.reachable = self.answers = True

    def status(self):
        if not self.reachable:
            raise SequencerError("unreachable")
        return Status(dict(self.groups), {})

    def program(self, group):
        self.programmed.append(group.epoch)
        self.groups[group.id] = GroupStatus(group.epoch, 1)
        if not self.answers:
            self.answers = True
            raise SequencerError("timed out")

    def remove(self, group):
        del self.groups[group]

    def suffer(self, mishap):
        if mishap == "reboot":
            self.groups = {}
        elif mishap == "run out":
            self.groups = {
                id: GroupStatus(g.epoch, RENEWAL_NUMBER) for id, g in self.groups.items()
            }
        elif mishap == "lose an answer":
            self.answers = False
        else:
            self.reachable = mishap == "return"


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(MISHAPS)), max_size=12))
def test_epochs_only_rise_and_one_sequencer_holds_the_newest(state, mishaps):
    programmed = []
    drivers = {name: FakeSequencer(programmed) for name in NAMES}
    for name, mishap in mishaps:
        drivers[name].suffer(mishap)
        for _ in range(3):
            SequencerWatch(drivers.get).check(SPEC, state)  # As if it had just restarted.
        reachable = [driver for driver in drivers.values() if driver.reachable]
        held = [driver.groups[1] for driver in reachable if driver.groups]
        assert held == [GroupStatus(state.cluster().epoch, 1)] * bool(reachable)

        settled = len(programmed)
        SequencerWatch(drivers.get).check(SPEC, state)
        assert len(programmed) == settled
    assert programmed == sorted(set(programmed))


def test_no_sequencer_from_a_doubtful_description_gets_an_epoch(state):
    programmed = []
    watch = SequencerWatch(lambda _: FakeSequencer(programmed))
    state.update(standing="blind", policy_in_doubt=True)
    watch.check(SPEC, state)
    with pytest.raises(StampedeError, match="restored without the cluster"):
        watch.switch(SPEC, state, "standby")
    assert programmed == []
