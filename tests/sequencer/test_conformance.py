"""Sends the same frames to every sequencer, and compares what comes out with the reference.

No test waits to see that nothing arrives. It sends a good packet afterwards, which must be the next
to arrive and must have the next number.
"""

import os
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_Router_Alert, fragment
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether
from sequencer.expectations import expect_copies, expect_counted, expect_next
from sequencer.reference import stamped
from sequencer.rig import MEMBERS, SENDER, frame, request

from stampede.sequencers import GroupStatus, SequencerError
from stampede.sequencers.interface import LAST_NUMBER, RENEWAL_NUMBER

# The software sequencer gets datagrams from the kernel, and never sees a frame.
sees_frames = pytest.mark.rigs("xdp", "bmv2")
has_ports = pytest.mark.rigs("xdp-star", "bmv2")

PAYLOAD_OFFSET = 42


def to_host(index, rig):
    return Ether(src=SENDER.mac, dst=rig.members[index].mac)


def test_stamps_and_multicasts(rig):
    group = rig.new_group()
    before = rig.counter("stamped")
    for number, size in enumerate([0, 1, 2, 3, 183, 184, 185, 440, 1407, 1408], start=1):
        payload = request(group, os.urandom(size), kind=number)
        rig.send(frame(payload))
        expect_copies(rig, group, payload, number)
    assert rig.driver.status().groups == {group.id: GroupStatus(group.epoch, 11)}
    assert rig.counter("stamped") == before + 10


def test_a_member_gets_its_own_packet_back(rig):
    group = rig.new_group()
    payload = request(group, kind="relayed")
    own = frame(payload, ip={"src": rig.members[0].ip})
    own.src = rig.members[0].mac
    rig.send(own, link=0)
    expect_copies(rig, group, payload, 1)


def test_groups_have_their_own_counters_keys_and_members(rig):
    groups = [rig.new_group(), rig.new_group(members=rig.members[1:]), rig.new_group(port=7101)]
    for number in (1, 2, 3):
        for group in groups:
            expect_next(rig, group, number)


def test_nine_members_share_links(rig):
    members = tuple(replace(rig.members[i // 3], port=8000 + i) for i in range(9))
    group = rig.new_group(members=members)
    for _ in range(5):
        rig.send(frame(request(group)))
    ports = sorted(Ether(data)[UDP].dport for _, data in rig.receive(45))
    assert ports == sorted(5 * [member.port for member in members])


def test_the_counter_ends_and_never_wraps(rig):
    group = rig.new_group(first_number=LAST_NUMBER - 1)
    expect_next(rig, group, LAST_NUMBER - 1)
    expect_next(rig, group, LAST_NUMBER)
    expect_counted(rig, "exhausted", [frame(request(group))] * 3)
    assert rig.driver.status().groups[group.id].next_number == LAST_NUMBER + 1

    group = replace(group, epoch=group.epoch + 1, key=os.urandom(8), first_number=1)
    rig.driver.program(group)
    expect_next(rig, group, 1)


def test_a_counter_near_its_end_asks_for_a_new_epoch(rig):
    group = rig.new_group(first_number=RENEWAL_NUMBER - 1)
    assert not rig.driver.status().needs_new_epoch(group.id, group.epoch)
    expect_next(rig, group, RENEWAL_NUMBER - 1)
    assert rig.driver.status().needs_new_epoch(group.id, group.epoch)


def test_a_restart_asks_for_a_new_epoch(rig):
    group = rig.new_group()
    expect_next(rig, group, 1)
    rig.kill()
    with pytest.raises(SequencerError, match="does not answer"):
        rig.driver.status()
    rig.start()
    assert rig.driver.status().needs_new_epoch(group.id, group.epoch)
    group = replace(group, epoch=group.epoch + 1)
    rig.driver.program(group)
    expect_next(rig, group, 1)


def test_an_epoch_is_never_started_twice(rig):
    group = rig.new_group()
    expect_next(rig, group, 1)
    for epoch in (group.epoch, group.epoch - 1):
        with pytest.raises(SequencerError, match=f"already at epoch {group.epoch}"):
            rig.driver.program(replace(group, epoch=epoch))
    expect_next(rig, group, 2)


def test_a_new_epoch_changes_members_and_address(rig):
    group = rig.new_group(members=rig.members[:2])
    expect_next(rig, group, 1)
    group = replace(group, epoch=group.epoch + 1, members=rig.members[1:], port=7102)
    rig.driver.program(group)
    expect_next(rig, group, 1)
    expect_next(rig, group, 2)


def test_unknown_groups(rig):
    group, removed, elsewhere = rig.new_group(), rig.new_group(), rig.new_group(port=7101)
    rig.driver.remove(removed.id)
    rig.driver.remove(removed.id)
    strangers = [replace(group, id=0), removed, elsewhere]
    expect_counted(rig, "unknown_group", [frame(request(each)) for each in strangers])
    expect_next(rig, group, 1)


def test_packets_that_arrive_stamped(rig):
    group = rig.new_group()
    payloads = [request(group, **{name: 1}) for name in ("epoch", "sequence", "mac", "balance")]
    payloads.append(stamped(request(group), group.key, group.epoch, 1))
    expect_counted(rig, "already_stamped", [frame(payload) for payload in payloads])
    expect_next(rig, group, 1)


def test_short_and_foreign_packets(rig):
    group = rig.new_group()
    whole = request(group)
    frames = [frame(whole[:size]) for size in (0, 1, 8, 24, 32, 63)]
    frames += [frame(request(group, magic=0x5355)), frame(request(group, version=2))]
    frames.append(bytes(frame(whole[:63])) + whole[63:])  # The frame is long, the datagram short.
    expect_counted(rig, "malformed", frames)
    expect_next(rig, group, 1)


@sees_frames
def test_a_frame_cut_short_of_its_datagram(rig):
    group = rig.new_group()
    expect_counted(rig, "malformed", [bytes(frame(request(group)))[: PAYLOAD_OFFSET + 63]])
    expect_next(rig, group, 1)


def test_a_packet_without_a_checksum(rig):
    group = rig.new_group()
    payload = request(group)
    rig.send(frame(payload, udp={"chksum": 0}))
    expect_copies(rig, group, payload, 1)


@sees_frames
def test_a_vlan_tag_is_kept(rig):
    group = rig.new_group()
    payload = request(group)
    plain = frame(payload)
    rig.send(Ether(src=plain.src, dst=plain.dst) / Dot1Q(vlan=42) / plain[IP])
    expect_copies(rig, group, payload, 1, vlan=42)


def with_options_and_in_fragments(payload):
    return [
        [frame(payload, ip={"options": IPOption_Router_Alert()})],
        fragment(frame(payload, ip={"flags": 0}), fragsize=96),
    ]


@sees_frames
def test_ip_options_and_fragments_are_not_stamped(rig):
    group = rig.new_group()
    for frames in with_options_and_in_fragments(request(group, bytes(100))):
        for each in frames:
            each.dst = rig.members[0].mac
        expect_counted(rig, "forwarded", frames)
        if rig.link_count > 1:
            assert rig.receive(len(frames)) == [(0, bytes(each)) for each in frames]
    expect_next(rig, group, 1)


@pytest.mark.rigs("software")
def test_the_kernel_hides_options_and_fragments_from_a_socket(rig):
    group = rig.new_group()
    payload = request(group, bytes(100))
    for number, frames in enumerate(with_options_and_in_fragments(payload), start=1):
        rig.send(*frames)
        expect_copies(rig, group, payload, number)


@has_ports
def test_other_traffic_passes_untouched(rig):
    group = rig.new_group()
    ours = frame(request(group))[IP]
    ip = IP(src=SENDER.ip, dst=rig.members[1].ip)
    for packet in [
        ip / UDP(dport=group.port) / request(group, kind="direct"),
        ip / UDP(dport=group.port) / request(group)[:20],
        IP(src=SENDER.ip, dst=group.ip) / UDP(dport=group.port + 1) / request(group),
        IP(src=SENDER.ip, dst=group.ip) / TCP(dport=group.port) / request(group),
        IP(src=SENDER.ip, dst=group.ip, chksum=0x1234, proto=253) / bytes(ours[UDP]),
        ip / ICMP(),
        IPv6(src="fd00::4", dst="fd00::2") / ours[UDP],
        Dot1Q(vlan=1) / Dot1Q(vlan=2) / ours,
    ]:
        sent = to_host(1, rig) / packet
        expect_counted(rig, "forwarded", [sent])
        assert rig.receive(1) == [(1, bytes(sent))]

    question = Ether(src=SENDER.mac, dst="ff:ff:ff:ff:ff:ff") / ARP(
        hwsrc=SENDER.mac, psrc=SENDER.ip, pdst="10.9.0.77"
    )
    rig.send(question)
    assert sorted(rig.receive(MEMBERS)) == [(link, bytes(question)) for link in range(MEMBERS)]
    expect_next(rig, group, 1)


def test_epochs_change_under_traffic_from_two_cpus(rig):
    """Every packet has the key and counter of one epoch, and no number repeats or goes missing."""
    first = [rig.new_group(), rig.new_group()]
    epochs = {(group.id, group.epoch): group for group in first}
    payloads = {group.id: request(group) for group in first}
    burst = [bytes(frame(payload)) for payload in payloads.values()] * 4
    cpus = sorted(os.sched_getaffinity(0))
    both_ready = threading.Barrier(2)
    seen = defaultdict(list)

    def send_burst(sender):
        os.sched_setaffinity(0, {cpus[-sender]})
        both_ready.wait()
        rig.send(*burst, link=-sender)

    def exchange_bursts():
        list(threads.map(send_burst, (0, 1)))
        for _, data in rig.receive(2 * len(burst) * MEMBERS):
            payload = data[PAYLOAD_OFFSET:]
            group_id, epoch, number = (int.from_bytes(payload[at : at + 4]) for at in (4, 8, 12))
            key = epochs[group_id, epoch].key
            assert payload == stamped(payloads[group_id], key, epoch, number)
            seen[group_id, epoch, data[:6]].append(number)

    with ThreadPoolExecutor(3) as threads:
        for step in range(1, 7):
            old = first[step % 2]
            new = replace(old, epoch=old.epoch + step, key=os.urandom(8))
            epochs[new.id, new.epoch] = new
            exchange_bursts()
            change = threads.submit(rig.driver.program, new)
            while not change.done():
                exchange_bursts()
            change.result()
        exchange_bursts()

    assert len(seen) == len(epochs) * MEMBERS
    for numbers in seen.values():
        assert sorted(numbers) == list(range(1, len(numbers) + 1))
