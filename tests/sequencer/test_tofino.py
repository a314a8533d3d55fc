"""The TNA program and its driver, as far as they can be checked without a chip or its model."""

import json
import os
import re
import shutil
import sys
from dataclasses import replace

import pytest
from sequencer.described_tofino import DescribedTofino

from stampede.sequencers import Group, GroupStatus, Member, SequencerError, connect
from stampede.sequencers.interface import COUNTERS, LAST_NUMBER, ROCE_PORT
from stampede.sequencers.p4_compiler import compiled

pytestmark = pytest.mark.timeout(1800)

MEMBERS = tuple(Member("255.0.0.1", 65535, "fe:ff:ff:ff:ff:ff", link) for link in ("4", "444", "4"))
GROUP = Group(2**32 - 1, 1, b"\xff" * 8, "255.0.0.9", 65535, MEMBERS)


@pytest.fixture(scope="module")
def output():
    if not (shutil.which("p4c-barefoot") and shutil.which("bfas")):
        pytest.skip("the Tofino compiler (p4c-barefoot and bfas) is not installed")
    target = ("--target", "tofino", "--arch", "tna", "--program-name", "stampede")
    return compiled("tna.p4", "p4c", *target, "-g", "-o", "tofino") / "tofino"


@pytest.fixture
def switch(output, monkeypatch):
    described = DescribedTofino(json.loads((output / "bfrt.json").read_text()))
    monkeypatch.setitem(sys.modules, "bfrt_grpc.client", described)
    return described


def test_it_assembles_for_tofino_1_in_four_passes(output):
    assert (output / "pipe/tofino.bin").stat().st_size > 0
    summary = (output / "pipe/logs/table_summary.log").read_text()
    assert int(re.findall(r"Number of stages in table allocation: (\d+)", summary)[-1]) <= 12
    assert "LAST_PASS = 4;" in (output / "stampede.p4pp").read_text()


@pytest.mark.parametrize("gress", ["ingress", "egress"])
def test_the_assembled_parser_has_every_branch(output, gress):
    assembly = (output / "pipe/stampede.bfa").read_text()
    parser = assembly.split(f"\nparser {gress}:")[1].split(f"\ndeparser {gress}:")[0]
    for header in ("work", "vlan", "ipv4", "udp", "roce", "stampede"):
        assert f"hdr.{header}.$valid" in parser, (
            "this p4c drops the branches of parsers: it lacks https://github.com/p4lang/p4c/pull/5753"
        )


def test_the_driver_fits_the_compilers_description(switch):
    driver = connect("tofino", "switch:50052")
    driver.forward({MEMBERS[0].mac: "444"})
    for epoch in (1, 2, 3):
        driver.program(replace(GROUP, epoch=epoch, key=os.urandom(8)))
    driver.program(replace(GROUP, epoch=LAST_NUMBER, first_number=7))
    driver.program(replace(GROUP, id=1, ip="239.83.0.1", port=ROCE_PORT))

    entry = switch.tables["groups"].rows[0xFF000009, GROUP.port, GROUP.id]
    nodes = switch.tables["$pre.mgid"].rows[entry["slot"],]["$MULTICAST_NODE_ID"]
    for node, member in zip(nodes, MEMBERS, strict=True):
        replica = switch.tables["$pre.node"].rows[node,]
        assert replica["$DEV_PORT"] == [int(member.link)]
        assert (entry["slot"], replica["$MULTICAST_RID"]) in switch.tables["members"].rows

    switch.tables["numbers_taken"].rows[entry["slot"],]["$COUNTER_SPEC_PKTS"] = 5
    status = driver.status()
    assert status.groups == {GROUP.id: GroupStatus(LAST_NUMBER, 12), 1: GroupStatus(1, 1)}
    assert status.counters == dict.fromkeys(COUNTERS, 0)
    driver.remove(1)
    assert list(driver.status().groups) == [GROUP.id]

    matching = [name for name, it in switch.described.items() if "Match" in it["table_type"]]
    assert all(switch.tables[name.removeprefix("pipe.")].rows for name in matching)


def test_a_reboot_asks_for_a_new_epoch_and_forwarding_comes_back(switch):
    driver = connect("tofino", "switch:50052")
    driver.forward({MEMBERS[0].mac: "4"})
    driver.program(GROUP)
    switch.reboot()
    assert driver.status().needs_new_epoch(GROUP.id, GROUP.epoch)
    driver.program(replace(GROUP, epoch=2))
    assert not driver.status().needs_new_epoch(GROUP.id, 2)
    assert len(switch.tables["stations"].rows) == 1


def test_without_the_sde_it_says_what_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "bfrt_grpc.client", None)
    with pytest.raises(SequencerError, match="SDE's Python packages on PYTHONPATH"):
        connect("tofino", "switch:50052").status()
