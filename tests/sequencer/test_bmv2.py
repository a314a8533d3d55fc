"""What only a P4 switch has to get right."""

import os
from contextlib import closing
from dataclasses import replace

import pytest
from sequencer.expectations import expect_counted, expect_next
from sequencer.rig import frame, request

from stampede.sequencers import SequencerError, bmv2, connect
from stampede.sequencers.tables import Change

pytestmark = pytest.mark.rigs("bmv2")


@pytest.fixture
def tables(rig):
    with closing(bmv2.connect_tables(rig.endpoint)) as connection:
        yield connection


@pytest.mark.parametrize("table", ["groups", "addresses", "members"])
def test_a_lost_table_asks_for_a_new_epoch(rig, tables, table):
    group = rig.new_group()
    expect_next(rig, group, 1)
    for entry in tables.read(table):
        tables.write(Change.DELETE, entry)
    assert rig.driver.status().needs_new_epoch(group.id, group.epoch)
    group = replace(group, epoch=group.epoch + 1, key=os.urandom(8))
    rig.driver.program(group)
    expect_next(rig, group, 1)


def test_slots_are_reused_and_count_from_the_start(rig, tables):
    """Each change comes from a new driver, as after a restart of the control plane."""
    group = rig.new_group()
    slots = set()
    for _ in range(5):
        group = replace(group, epoch=group.epoch + 1)
        with closing(connect("bmv2", rig.endpoint)) as driver:
            driver.program(group)
        expect_next(rig, group, 1)
        assert rig.driver.status().groups[group.id].next_number == 2
        slots |= {entry.data["slot"] for entry in tables.read("groups")}
    assert len(slots) < 5
    assert len(tables.read("members")) == 2 * len(group.members)


def test_the_headers_between_passes_mean_nothing_from_outside(rig, tables):
    group = rig.new_group()
    [entry] = tables.read("groups")
    third_pass = b"\3\0\0" + bytes(20) + entry.data["slot"].to_bytes(2)
    forged = third_pass + bytes(frame(request(group)))
    expect_counted(rig, "forwarded", [forged])
    assert [data for _, data in rig.receive(3)] == [forged] * 3
    expect_next(rig, group, 1)


def test_a_link_must_be_a_port_number(rig):
    with pytest.raises(SequencerError, match="port number below 512, not 'eth0'"):
        rig.new_group(members=(replace(rig.members[0], link="eth0"),))


def test_without_the_tools_it_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SequencerError, match=r"install p4c \(https.* and bmv2"):
        bmv2.command(tmp_path / "socket", [])
