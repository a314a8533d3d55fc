"""What must come out of a rig. Its tests share its counters, so only their growth is compared."""

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1Q, Ether
from sequencer.reference import stamped
from sequencer.rig import SENDER, frame, request, wait_until


def expect_copies(rig, group, payload, number, vlan=None):
    """One copy for each member, on its link, with every header and checksum right."""
    expected = stamped(payload, group.key, group.epoch, number)
    arrived = sorted(rig.receive(len(group.members)), key=lambda each: each[1][:6])
    for (link, data), member in zip(arrived, group.members, strict=True):
        got = Ether(data)
        assert bytes(got[UDP].payload).hex() == expected.hex()
        assert rig.link_name(link) == member.link
        assert got.src != SENDER.mac  # A bridge on the way would learn it on the wrong port.
        want = Ether(src=got.src, dst=member.mac)
        if vlan:
            want /= Dot1Q(vlan=vlan)
        want /= IP(src=group.ip, dst=member.ip, id=got[IP].id, flags="DF")
        want /= UDP(sport=group.port, dport=member.port, chksum=None if got[UDP].chksum else 0)
        assert data.hex() == bytes(want / expected).hex()
    return [Ether(data) for _, data in arrived]


def expect_next(rig, group, number):
    payload = request(group)
    rig.send(frame(payload, udp={"dport": group.port}))
    expect_copies(rig, group, payload, number)


def expect_counted(rig, counter, frames):
    before = rig.counter(counter)
    rig.send(*frames)
    wait_until(lambda: rig.counter(counter) >= before + len(frames))
    assert rig.counter(counter) == before + len(frames)
