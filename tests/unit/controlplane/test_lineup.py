"""How the control plane orders a chain, from what hosts say."""

from types import SimpleNamespace

import pytest

from stampede.daemon.lineup import (
    BENCH_SECONDS,
    GRACE_SECONDS,
    MAX_LAG_SLOTS,
    STALLED,
    TRIAL_SECONDS,
    ChainKeeper,
)
from stampede.daemon.sighting import Sighting
from stampede.decisions import Roster
from stampede.replicas import View

ROSTER = Roster(1, (0, 1, 2), 1, 1)
END = 10 * MAX_LAG_SLOTS


def sighting(chain, present=ROSTER.ids, **changes):
    reports = {
        id: SimpleNamespace(
            **{
                "role": "leader" if id == chain[0] else "follower",
                "view": View(5, chain[0], 1),
                "fast_set": list(chain),
                "serving": False,
                "problem": "",
                "log_end": END,
                "committed": SimpleNamespace(slot=END),
            }
            | changes.get(f"replica_{id}", {})
        )
        for id in present
    }
    return Sighting(reports, dict.fromkeys(reports), ROSTER.quorum)


def after(keeper, seen, start):
    for now in (start, start + GRACE_SECONDS * 1.5):
        keeper.revise(ROSTER, seen, now)
    return keeper.lineup


def test_a_dead_head_is_left_out_and_joins_the_tail_once_it_has_caught_up():
    keeper = ChainKeeper()
    assert after(keeper, sighting((0, 1, 2)), 0) == (0, 1, 2)
    assert not keeper.revise(ROSTER, sighting((0, 1, 2), present=(1, 2)), 1)
    assert after(keeper, sighting((0, 1, 2), present=(1, 2)), 1) == (1, 2)
    assert after(keeper, sighting((1, 2), replica_0={"log_end": 0}), 2) == (1, 2)
    assert after(keeper, sighting((1, 2)), 3) == (1, 2, 0)


def test_a_chain_is_never_shorter_than_a_quorum():
    assert after(ChainKeeper(), sighting((0, 1, 2), present=(2,)), 0) == (0, 1, 2)


def test_a_new_control_plane_keeps_the_chain_that_it_finds():
    assert after(ChainKeeper(), sighting((2, 0, 1)), 0) == (2, 0, 1)


def test_a_failing_disk_or_a_false_claim_to_lead_costs_only_that_host_its_place():
    for claim in ({"problem": "the disk is full"}, {"role": "leader", "view": View(9, 1, 1)}):
        assert after(ChainKeeper(), sighting((0, 1, 2), replica_1=claim), 0) == (0, 2)


def test_while_the_chain_stalls_each_sits_out_in_turn():
    keeper, chain, absent = ChainKeeper(), ROSTER.ids, set()
    for turn in range(3):
        stalled = sighting(chain, **{f"replica_{chain[1]}": {"problem": STALLED}})
        chain = after(keeper, stalled, turn * TRIAL_SECONDS)
        absent |= set(ROSTER.ids) - set(chain)
    assert absent == set(ROSTER.ids)


def test_the_one_that_stalls_it_stays_out_longer_each_time():
    keeper, stalled = ChainKeeper(), sighting((0, 1, 2), replica_0={"problem": STALLED})
    assert after(keeper, stalled, 0) == (0, 1)
    assert after(keeper, sighting((0, 1)), BENCH_SECONDS) == (0, 1, 2)
    assert after(keeper, stalled, 10) == (0, 1)
    assert after(keeper, sighting((0, 1)), 10 + BENCH_SECONDS) == (0, 1)
    assert after(keeper, sighting((0, 1)), 10 + 2 * BENCH_SECONDS) == (0, 1, 2)


def test_a_named_head_that_cannot_start_its_term_is_passed_over():
    keeper, without_head = ChainKeeper(), sighting((0, 1, 2), present=(1, 2))
    assert after(keeper, without_head, 0) == (1, 2)
    heads = {after(keeper, sighting((0, 1, 2)), second)[0] for second in range(1, 20)}
    assert heads > {1}


@pytest.mark.parametrize("lie", [{"role": "recovering"}, {"role": "leader", "serving": True}])
def test_a_head_that_withholds_its_term_is_passed_over_whatever_it_says(lie):
    keeper, electing = ChainKeeper(), {"role": "electing"}
    assert after(keeper, sighting((0, 1, 2)), 0) == (0, 1, 2)
    stuck = sighting((0, 1, 2), replica_0=lie, replica_1=electing, replica_2=electing)
    assert {after(keeper, stuck, second)[0] for second in range(1, 20)} > {0}


def test_a_host_outside_the_chain_cannot_call_it_stalled():
    keeper = ChainKeeper()
    assert after(keeper, sighting((0, 1, 2), replica_0={"problem": STALLED}), 0) == (0, 1)
    liar = sighting((0, 1), replica_2={"problem": STALLED, "fast_set": [0, 1, 2]})
    assert after(keeper, liar, TRIAL_SECONDS + 1) == (0, 1)
