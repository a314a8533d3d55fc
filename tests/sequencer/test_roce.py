"""RoCEv2 multicast through the sequencers, checked against Scapy's ICRC."""

import os
from dataclasses import replace

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether
from sequencer.expectations import expect_counted, expect_next
from sequencer.reference import stamped
from sequencer.rig import SENDER, request

from stampede.packets import DETH, Stampede
from stampede.sequencers import SequencerError
from stampede.sequencers.interface import ROCE_PORT

pytestmark = pytest.mark.rigs("xdp", "bmv2")

ADDRESS = {"ip": "239.83.0.1", "port": ROCE_PORT}


def datagram(payload, *, vlan=None, checksum=0, mac="01:00:5e:53:00:01", ip=ADDRESS["ip"], **bth):
    """Scapy computes the ICRC."""
    padding = -len(payload) % 4
    frame = Ether(src=SENDER.mac, dst=mac)
    if vlan:
        frame /= Dot1Q(vlan=vlan, prio=3)
    frame /= IP(src=SENDER.ip, dst=ip, id=77, flags="DF")
    frame /= UDP(sport=49152, dport=ROCE_PORT, chksum=checksum)
    frame /= BTH(**{"opcode": 0x64, "dqpn": 0xFFFFFF, "psn": 5, "padcount": padding} | bth)
    return bytes(frame / DETH(queue_key=0x11111111, source_queue=17) / (payload + bytes(padding)))


def expect_multicast(rig, group, frame):
    links = sorted({member.link for member in group.members})
    arrived = [(rig.link_name(link), data.hex()) for link, data in rig.receive(len(links))]
    assert sorted(arrived) == [(link, frame.hex()) for link in links]


@pytest.mark.parametrize("vlan", [None, 42])
def test_only_the_stamp_changes_and_the_icrc_holds(rig, vlan):
    group = rig.new_group(**ADDRESS)
    for number, size in enumerate([0, 1, 2, 3, 500, 960], start=1):
        payload = request(group, os.urandom(size))
        sent = datagram(payload, vlan=vlan)
        rig.send(sent, link=-(number % 2))
        after = stamped(payload, group.key, group.epoch, number)
        expected = datagram(after, vlan=vlan)
        expect_multicast(rig, group, expected)
        assert expected[-4:] == sent[-4:]
        assert datagram(after[:20] + bytes(4) + after[24:], vlan=vlan)[-4:] != sent[-4:]
    assert Ether(expected)[Stampede].sequence == number


def test_a_udp_checksum_is_patched_or_cleared(rig):
    group = rig.new_group(**ADDRESS)
    payload = request(group)
    rig.send(datagram(payload, checksum=None))
    after = stamped(payload, group.key, group.epoch, 1)
    expect_multicast(rig, group, datagram(after, checksum=None if rig.kind == "xdp" else 0))


def test_members_behind_one_link_share_a_frame_and_udp_groups_go_on(rig):
    first, second, _ = rig.members
    group, udp_group = rig.new_group(**ADDRESS, members=(first, second, first)), rig.new_group()
    for number in (1, 2):
        payload = request(group)
        rig.send(datagram(payload))
        expect_multicast(rig, group, datagram(stamped(payload, group.key, group.epoch, number)))
        expect_next(rig, udp_group, number)


def test_refused_datagrams_take_no_number(rig):
    group = rig.new_group(**ADDRESS)
    payload = request(group)
    after = stamped(payload, group.key, group.epoch, 1)
    malformed = [datagram(payload[:60]), datagram(b""), datagram(payload, opcode=0x65)]
    expect_counted(rig, "malformed", malformed)
    expect_counted(rig, "unknown_group", [datagram(request(replace(group, id=0)))])
    expect_counted(rig, "already_stamped", [datagram(after)])
    rig.send(datagram(payload))
    expect_multicast(rig, group, datagram(after))


@pytest.mark.rigs("xdp-star", "bmv2")
@pytest.mark.parametrize("opcode", [0x64, 0x0A], ids=["datagram", "write"])
def test_unicast_roce_passes_untouched(rig, opcode):
    group, host = rig.new_group(**ADDRESS), rig.members[1]
    sent = datagram(request(group), mac=host.mac, ip=host.ip, opcode=opcode, dqpn=18)
    expect_counted(rig, "forwarded", [sent])
    assert rig.receive(1) == [(1, sent)]


@pytest.mark.rigs("software")
def test_groups_that_cannot_be_roce_are_refused(rig):
    with pytest.raises(SequencerError, match="software sequencer cannot stamp RoCE"):
        rig.new_group(**ADDRESS)
    with pytest.raises(SequencerError, match="needs a multicast address"):
        rig.new_group(port=ROCE_PORT)
