"""A cluster behind bmv2: more load than the switch can take, and the loss of the switch."""

import pytest
from e2e.histories import judged

pytestmark = pytest.mark.backends("bmv2")


def test_a_history_across_the_death_of_a_spine_is_linearizable(new_cluster, backend, tmp_path):
    cluster = new_cluster(backend, "--topology", "leaf-spine")
    with judged(cluster, tmp_path) as histories:
        before = cluster.wait_serving("sequenced")
        cluster.kill(before["sequencer"])
        after = cluster.wait_for(lambda status: (status["epoch"] or 0) > before["epoch"])
        assert {before["sequencer"], after["sequencer"]} == {"sequencer", "standby"}
        histories.expect()
    cluster.converged()


def test_above_the_switchs_capacity_clients_only_slow_down(new_cluster, backend):
    cluster = new_cluster(backend)
    flood = ("--clients", 1024, "--batch", 1, "--keys", 200, "--seconds", 2)
    result = cluster.bench(*flood)
    assert result["ops"] > 0
    assert result["errors"] == 0
    cluster.converged()
    cluster.wait_serving("sequenced")
