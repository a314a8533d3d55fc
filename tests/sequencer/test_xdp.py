"""What only the XDP sequencer has to get right."""

import json
import os
import re
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest
from bpf_objects import bpf_object_exists, bpf_objects_of
from scapy.layers.inet import UDP
from sequencer.expectations import expect_copies, expect_next
from sequencer.reference import stamped
from sequencer.rig import PATIENCE_SECONDS, SENDER, frame, request, wait_until

from stampede.programs import find_program
from stampede.sequencers import SequencerError

pytestmark = pytest.mark.rigs("xdp")


def xdp_modes(rig):
    with rig.switch.entered():
        links = json.loads(subprocess.check_output(["ip", "-json", "link"]))
    return {link["ifname"]: link["xdp"]["mode"] for link in links if "xdp" in link}


def test_every_link_is_in_native_mode(rig):
    assert xdp_modes(rig) == dict.fromkeys(rig.links, 1)


def test_sigkill_leaves_no_bpf_object(rig):
    rig.new_group()
    objects = bpf_objects_of(rig.process.pid)
    assert {kind for kind, _ in objects} == {"prog", "map", "link"}
    assert all(bpf_object_exists(*each) for each in objects)
    rig.kill()
    try:
        assert xdp_modes(rig) == {}
        wait_until(lambda: not any(bpf_object_exists(*each) for each in objects))
    finally:
        rig.start()


@pytest.mark.rigs("xdp-star")
def test_hosts_stay_connected_without_the_program(rig):
    rig.kill()
    try:
        sent = frame(b"hello", ip={"dst": rig.members[1].ip})
        sent.dst = rig.members[1].mac
        rig.send(sent)
        assert rig.receive(1) == [(1, bytes(sent))]
    finally:
        rig.start()


def test_an_offloaded_checksum_is_finished(rig):
    group = rig.new_group()
    for number, size in enumerate([0, 1, 183, 184, 185, 440, 1407, 1408], start=1):
        payload = request(group, os.urandom(size))
        addresses = socket.inet_aton(SENDER.ip) + socket.inet_aton(group.ip)
        pseudo_header = int.from_bytes(addresses) + socket.IPPROTO_UDP + 8 + len(payload)
        rig.send(frame(payload, udp={"chksum": pseudo_header % 0xFFFF}))
        assert all(copy[UDP].chksum for copy in expect_copies(rig, group, payload, number))


def test_a_gso_run_reaches_real_sockets_with_a_number_for_each_packet(rig):
    udp_segment = 103
    host = replace(rig.members[0], ip=SENDER.ip)
    group = rig.new_group(members=(host, replace(host, port=host.port + 1)))
    payloads = [request(group, os.urandom(500)) for _ in range(40)]
    with ExitStack() as cleanup, rig.hosts.entered():
        cleanup.callback(rig.hosts.ip, "address flush dev h0")
        rig.hosts.ip(
            f"address add {host.ip}/24 dev h0",
            f"neighbor replace {group.ip} lladdr {frame(b'').dst} dev h0",
        )
        sockets = [cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)]
        for each, member in zip(sockets, group.members, strict=True):
            each.settimeout(PATIENCE_SECONDS)
            each.bind((member.ip, member.port))
        sockets[0].setsockopt(socket.SOL_UDP, udp_segment, len(payloads[0]))
        sockets[0].sendto(b"".join(payloads), (group.ip, group.port))
        expected = {stamped(p, group.key, group.epoch, n) for n, p in enumerate(payloads, start=1)}
        for each in sockets:
            assert {each.recv(2048) for _ in payloads} == expected


def test_an_unknown_link_changes_nothing(rig):
    group = rig.new_group()
    stray = replace(rig.members[0], link="eth9")
    with pytest.raises(SequencerError, match='not attached to "eth9"'):
        rig.driver.program(replace(group, epoch=group.epoch + 1, members=(stray,)))
    expect_next(rig, group, 1)


@pytest.mark.rigs("xdp-one-nic")
@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("eth9", "there is no interface eth9"),
        ("lo", "cannot attach to lo in native XDP mode"),
        ("s0", "cannot attach to s0 in native XDP mode: Device or resource busy"),
    ],
)
def test_a_link_that_cannot_be_used(rig, link, cause):
    argv = [find_program("stampede-sequencer"), "xdp", rig.directory / "other.sock", link]
    with rig.switch.entered():
        result = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert cause in line


@pytest.mark.rigs("xdp-one-nic")
def test_the_benchmark_runs(rig):
    with rig.switch.entered():
        report = subprocess.check_output([find_program("stampede-sequencer"), "bench"], text=True)
    assert re.search(r"stamp 64 B +\d+ ns", report)


@pytest.mark.soak
@pytest.mark.rigs("software", "xdp-one-nic")
def test_as_many_groups_as_promised(rig):
    groups = [rig.new_group() for _ in range(1024)]
    with pytest.raises(SequencerError, match="no room for more than 1024 groups"):
        rig.new_group()
    moved = replace(groups[0], epoch=groups[0].epoch + 1, port=7101, members=rig.members[:1])
    rig.driver.program(moved)
    assert len(rig.driver.status().groups) == len(groups)
    for group in (moved, groups[-1]):
        expect_next(rig, group, 1)
