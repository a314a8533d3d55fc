"""One real sequencer in a namespace, with raw sockets at the far ends of its links."""

import os
import select
import socket
import struct
import subprocess
import time
from contextlib import ExitStack, closing

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from sequencer.namespace import Namespace

from stampede.packets import Stampede
from stampede.programs import find_program
from stampede.sequencers import Group, Member, SequencerError, bmv2, connect

PATIENCE_SECONDS = 60
GROUP_IP, GROUP_PORT, GROUP_MAC = "10.9.0.100", 7100, "02:00:00:00:00:64"
SENDER = Member("10.9.0.4", 5000, "02:00:00:00:00:04")
MEMBERS = 3

ETH_P_ALL, ETH_P_8021Q = 3, 0x8100
SOL_PACKET, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING, SO_RCVBUFFORCE = 263, 8, 23, 33


def request(group, body=b"ciphertext", **fields):
    """A UDP payload as a sender leaves it."""
    return bytes(Stampede(group=group.id, tag=os.urandom(16), sender=9, **fields) / body)


def frame(payload, *, ip=None, udp=None):
    """The payload on its way to the group's address."""
    return (
        Ether(src=SENDER.mac, dst=GROUP_MAC)
        / IP(**{"src": SENDER.ip, "dst": GROUP_IP, "flags": "DF"} | (ip or {}))
        / UDP(**{"sport": SENDER.port, "dport": GROUP_PORT} | (udp or {}))
        / payload
    )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def open_tap(link):
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
    tap.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    tap.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    tap.bind((link, ETH_P_ALL))
    return tap


def read_frame(tap):
    """Puts back the VLAN tag, which the kernel hands over on the side."""
    data, [(_, _, details)], _, _ = tap.recvmsg(2048, 64)
    vlan = struct.unpack("IIIHHHH", details)[5]
    return data[:12] + struct.pack("!HH", ETH_P_8021Q, vlan) + data[12:] if vlan else data


class Rig:
    """Host i is behind link i, and the last host sends. With one link, all share it."""

    kind = ""
    link_count = MEMBERS + 1

    def __init__(self, directory):
        self.directory = directory
        self.endpoint = directory / "control.sock"
        self.process = None
        self.groups_made = 0
        self.cleanup = ExitStack()

    def __enter__(self):
        with self.cleanup:
            self.switch = self.cleanup.enter_context(closing(Namespace()))
            self.hosts = self.cleanup.enter_context(closing(Namespace()))
            self.links = [f"s{i}" for i in range(self.link_count)]
            self.members = tuple(self.member(i) for i in range(MEMBERS))
            self.wire()
            with self.hosts.entered():
                taps = [open_tap(f"h{i}") for i in range(self.link_count)]
            self.taps = [self.cleanup.enter_context(tap) for tap in taps]
            self.driver = self.cleanup.enter_context(closing(connect(self.kind, self.endpoint)))
            self.cleanup.callback(self.kill)
            self.start()
            self.cleanup = self.cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def member(self, i):
        link = self.link_name(i % self.link_count)
        return Member(f"10.9.0.{i + 1}", 7000 + i, f"02:00:00:00:00:0{i + 1}", link)

    def link_name(self, index):
        return self.links[index]

    def wire(self):
        for i, link in enumerate(self.links):
            self.switch.ip(f"link add {link} up type veth peer name h{i} netns {self.hosts.path}")
            self.hosts.ip(f"link set h{i} address 02:00:00:00:00:0{i + 1} up")
            self.hosts.run("ethtool", "-K", f"h{i}", "gro", "on")

    def argv(self):
        raise NotImplementedError

    def start(self):
        with self.switch.entered():
            self.process = subprocess.Popen(self.argv(), cwd=self.directory)
        wait_until(self.answers)

    def answers(self):
        assert self.process.poll() is None, "the sequencer stopped"
        try:
            return self.driver.status() is not None
        except SequencerError:
            return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def new_group(self, **changes):
        self.groups_made += 1
        fields = {"id": 0x01020300 + self.groups_made, "epoch": 0x0A0B0C0D, "key": os.urandom(8)}
        address = {"ip": GROUP_IP, "port": GROUP_PORT, "members": self.members}
        group = Group(**fields | address | changes)
        self.driver.program(group)
        return group

    def reset(self):
        for group in self.driver.status().groups:
            self.driver.remove(group)
        while ready := select.select(self.taps, [], [], 0)[0]:
            read_frame(ready[0])

    def send(self, *frames, link=-1):
        for each in frames:
            self.taps[link].send(bytes(each))

    def receive(self, count):
        """The next frames that reach any host, each with the index of its link."""
        frames = []
        while len(frames) < count:
            ready = select.select(self.taps, [], [], PATIENCE_SECONDS)[0]
            assert ready, f"only {len(frames)} of {count} frames arrived"
            frames.append((self.taps.index(ready[0]), read_frame(ready[0])))
        return frames

    def counter(self, name):
        return self.driver.status().counters[name]


class Bridged(Rig):
    """A Linux bridge joins the links, and owns the group's address."""

    def wire(self):
        super().wire()
        hosts = [*self.members, SENDER]
        self.switch.ip(
            f"link add br0 address {GROUP_MAC} up type bridge mcast_snooping 0",
            f"address add {GROUP_IP}/24 dev br0",
            *(f"link set {link} master br0" for link in self.links),
            *(f"neighbor add {each.ip} lladdr {each.mac} dev br0" for each in hosts),
        )
        entries = [f"fdb add {each.mac} dev {each.link} master static\n" for each in self.members]
        self.switch.run("bridge", "-batch", "-", stdin="".join(entries))
        self.switch.run("sysctl", "-qew", "net.bridge.bridge-nf-call-iptables=0")


class Software(Bridged):
    kind = "software"

    def wire(self):
        super().wire()
        self.switch.run("ethtool", "-K", "br0", "tx", "off")  # So that the taps see whole frames.

    def argv(self):
        return [find_program("stampede-sequencer"), "software", self.endpoint]


class Xdp(Rig):
    kind = "xdp"

    def argv(self):
        return [find_program("stampede-sequencer"), "xdp", self.endpoint, *self.links]


class XdpStar(Xdp, Bridged):
    pass


class XdpOneNic(Xdp):
    link_count = 1


class Bmv2(Rig):
    kind = "bmv2"

    def link_name(self, index):
        return str(index)

    def argv(self):
        return bmv2.command(self.endpoint.relative_to(self.directory), self.links)

    def start(self):
        super().start()
        self.driver.forward(
            {host.mac: host.link for host in map(self.member, range(len(self.links)))}
        )


RIGS = {"software": Software, "xdp-star": XdpStar, "xdp-one-nic": XdpOneNic, "bmv2": Bmv2}
