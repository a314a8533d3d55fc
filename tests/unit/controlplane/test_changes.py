"""What the owner may ask for, and the order in which the steering carries it out."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from stampede import changes
from stampede.daemon.keeping_up import KeepingUp
from stampede.daemon.pacing import Pacing
from stampede.daemon.provisioning import old_disk_keys
from stampede.daemon.sighting import Sighting
from stampede.daemon.steering import Facts, Steering
from stampede.decisions import Keys, Member, Start
from stampede.errors import StampedeError
from stampede.governance import Permission
from stampede.keys import Generation, WriteMark
from stampede.replicas import Mark, View
from stampede.spec import Replication
from stampede.witness import Testimony as Proof

ALL = {0, 1, 2}
PLAIN = Replication(1, 1)


def change(decisions, added=(), removed=(), healthy=ALL, bound=None, replication=PLAIN):
    newcomers = dict.fromkeys(added, bytes(32))
    return changes.change_members(decisions, newcomers, removed, bound, healthy, replication)


def steer(decisions, directives, roster=1, *, steering=None, now=0, newcomers=(), reports=None):
    """`directives` are the serials that the replicas' enclaves prove."""
    proven = {
        id: Proof(Start(1, b""), serial, WriteMark(), 0 if id in newcomers else roster, 1)
        for id, serial in directives.items()
    }
    facts = Facts(decisions, {}, Sighting(reports or {}, proven, 2), 0, None, 0, now)
    return (steering or Steering()).steer(facts)


def report(role, leader=0, serving=False):
    return SimpleNamespace(role=role, view=View(7, leader, 1), serving=serving, epoch=0)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"removed": [0, 1], "healthy": {0, 1}}, "lose the quorum"),
        ({"added": [3], "removed": [0], "healthy": {0}}, "lose the quorum"),
        ({"removed": [0, 1, 2]}, "1 to 7 replicas, not 0"),
        ({"added": range(3, 9)}, "1 to 7 replicas, not 9"),
        ({"added": [3]}, "two at once"),
        ({"added": [2, 3]}, "none is used twice"),
        ({"removed": [7, 8]}, "not among the voters"),
        ({"added": [3], "bound": 1}, "do not fit"),
        ({"removed": [0, 1], "replication": replace(PLAIN, early_ackers=1)}, "early ack"),
    ],
)
def test_a_bad_change_of_members_is_refused(state, asked, cause):
    with pytest.raises(StampedeError, match=cause):
        change(state.decisions(), **asked)


def test_one_change_runs_at_a_time_and_an_aborted_one_uses_its_names_up(state):
    growing = change(state.decisions(), [3, 4])
    with pytest.raises(StampedeError, match="under way"):
        changes.begin_upgrade(growing, [b""], [], growing.ids, PLAIN)
    aborted = changes.abort_change(growing)
    assert aborted.ids == [0, 1, 2]
    assert aborted.keys.owed
    with pytest.raises(StampedeError, match="the next is replica-5"):
        change(aborted, [3, 4])


def test_a_target_is_superseded_and_stands_only_on_an_enclaves_proof(state):
    growing = change(state.decisions(), [3, 4])
    assert steer(growing, dict.fromkeys(ALL, 1)).waiting["members"].endswith("replica-4 to start")
    back = changes.abort_change(replace(growing, wanted=None, targets=(growing.wanted,)))
    assert [target.number for target in back.targets] == [2, 3]
    assert steer(back, dict.fromkeys(range(5), 1), roster=2).decisions is None
    assert steer(back, dict.fromkeys(range(5), 1), roster=3).decisions.ids == [0, 1, 2]


def test_keys_switch_only_once_a_quorum_accepts_the_new_ones(state):
    rotating = replace(state.decisions(), serial=5, keys=Keys(0, next=Generation(2)))
    assert steer(rotating, {0: 5}).decisions is None
    assert steer(rotating, {0: 5, 1: 5}).decisions.keys.current.number == 2


def test_a_copy_that_has_been_in_no_view_makes_no_quorum(state):
    rotating = replace(state.decisions(), keys=Keys(0, next=Generation(2)))
    assert steer(rotating, {0: 1, 1: 1}, newcomers=[1]).decisions is None


def test_hosts_that_take_turns_at_being_late_do_not_stall_a_rotation(state):
    rotating = replace(state.decisions(), serial=5, keys=Keys(0, next=Generation(2)))
    steering = Steering()
    for now, late in enumerate([1, 2, 1]):
        course = steer(rotating, dict.fromkeys(ALL, 5) | {late: 4}, steering=steering, now=now)
        assert bool(course.decisions) == (now == 2)


def test_a_leader_that_takes_no_directive_is_shut_out_by_new_keys(state):
    moving, steering = replace(state.decisions(), serial=5, leader=1), Steering()
    reports = {1: report("follower"), 2: report("follower")}
    for now in (0, 2):
        course = steer(moving, {1: 5, 2: 5}, steering=steering, now=now, reports=reports)
        assert bool(course.decisions and course.decisions.keys.owed) == (now == 2)


@pytest.mark.parametrize("lie", [report("electing"), report("leader"), report("leader", 2, True)])
def test_the_leaders_host_can_neither_hide_the_view_nor_name_another(lie):
    reports = {0: lie, 1: report("follower"), 2: report("follower")}
    assert Sighting(reports, dict.fromkeys(ALL), 2).leader == 0


@pytest.mark.parametrize("lag", [50, 150])
def test_a_replica_keeps_up_only_if_it_trails_by_less_than_a_lap(lag):
    keeping_up = KeepingUp()
    for lap in range(5):
        reports = {0: report("leader", serving=True), 1: report("follower")}
        reports[0].committed, reports[1].committed = Mark(lap * 100 + lag, ""), Mark(lap * 100, "")
        holds = keeping_up.holds(Sighting(reports, dict.fromkeys(ALL), 2), now=lap)
        assert holds == (lag < 100 and lap >= 3)


def test_a_host_that_keeps_restarting_is_slowed_down_and_then_forgiven():
    pacing, now, waits = Pacing(), 0, []
    for _ in range(60):
        waits.append(pacing.take_turn(0, now))
        now += waits[-1]
    assert waits[:4] == [0] * 4
    assert min(waits[20:]) > 1.5
    assert max(waits) <= 3
    assert pacing.take_turn(1, now) == 0
    assert [pacing.take_turn(0, now + 60) for _ in range(4)] == [0] * 4


def test_a_revocation_during_a_rotation_gets_one_of_its_own(state):
    rotating = replace(state.decisions(), keys=Keys(0, next=Generation(2)))
    revoked = changes.revoke_client(rotating, "owner")
    assert steer(revoked, dict.fromkeys(ALL, 1)).decisions.keys.owed


def test_no_generation_has_the_tag_of_a_knock(state):
    owing = replace(state.decisions(), keys=Keys(0, Generation(255), owed="a test"))
    assert steer(owing, dict.fromkeys(ALL, 1)).decisions.keys.next.number == 257


def test_a_host_is_given_no_retired_disk_key(state):
    members = (Member(0, b"", disk_floor=3),)
    decisions = replace(state.decisions(), members=members, keys=Keys(0, Generation(5)))
    given = old_disk_keys(state.keyring(), decisions, 0, [1, 2, 3, 4, 6, "4", [], None])
    assert [key.generation for key in given] == [3, 4]


def test_clients_never_outgrow_the_memo(state):
    permissions = tuple(Permission(bytes([number]), True, True) for number in range(256))

    def issue_many(decisions):
        for number in range(100):
            decisions = changes.issue_client(decisions, f"c{number}", permissions, 0)

    with pytest.raises(StampedeError, match="at most 384 KiB"):
        issue_many(state.decisions())
