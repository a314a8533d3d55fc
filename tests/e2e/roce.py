"""What the tests over Soft-RoCE share: a host's device, and the frames on its link."""

import socket
import struct
import subprocess
import sys
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from stampede.sequencers.interface import ROCE_PORT
from stampede_topologies.soft_roce import has_soft_roce, interface_of

on_soft_roce = pytest.mark.skipif(not has_soft_roce(), reason="no Soft-RoCE: `make test-rdma`")

YCSB = ("--timeout", 60, "--workload", "a", "--keys", 100, "--clients", 8, "--seconds", 2)
ALL_PROTOCOLS = 3
SO_RCVBUFFORCE = 33
BTH_OFFSET = 14 + 20 + 8  # After Ethernet, IPv4 and UDP.
RC_WRITES = range(0x06, 0x0C)
RC_WRITE_ONLY_WITH_IMMEDIATE = 0x0B
RC_WRITES_WITH_IMMEDIATE = (0x09, RC_WRITE_ONLY_WITH_IMMEDIATE)  # The last frame of each.
UD_SEND_ONLY = 0x64
# The BTH, and then the DETH, or the RETH and the immediate value.
PAYLOAD_OFFSETS = {UD_SEND_ONLY: BTH_OFFSET + 20, RC_WRITE_ONLY_WITH_IMMEDIATE: BTH_OFFSET + 32}
REPLAY = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as port:
    port.bind((sys.argv[1], 0))
    for frame in sys.argv[2:]:
        port.send(bytes.fromhex(frame))
"""


class Frame(bytes):
    """Read without Scapy, whose import would slow the short run in the guest."""

    @property
    def source(self):
        return socket.inet_ntoa(self[26:30])

    @property
    def is_multicast(self):
        return self[0] == 1

    @property
    def opcode(self):
        """None unless it is RoCE."""
        return self[BTH_OFFSET] if int.from_bytes(self[36:38]) == ROCE_PORT else None

    @property
    def payload(self):
        """Of a datagram or a short write, without the padding and the ICRC."""
        padding = self[BTH_OFFSET + 1] >> 4 & 3
        return self[PAYLOAD_OFFSETS[self.opcode] : -4 - padding]

    @property
    def target(self):
        """The address and the key that a write names."""
        return self[BTH_OFFSET + 12 : BTH_OFFSET + 24]

    def carrying(self, payload):
        """The same datagram with another payload, of whole words, and a valid ICRC."""
        ip = bytearray(self[14 : PAYLOAD_OFFSETS[UD_SEND_ONLY]] + payload)
        ip[2:4], ip[24:26] = (len(ip) + 4).to_bytes(2), (len(ip) + 4 - 20).to_bytes(2)
        ip[29] &= 0xCF  # No padding.
        ip[10:12] = bytes(2)
        ip[10:12] = (-sum(struct.unpack(">10H", ip[:20])) % 0xFFFF).to_bytes(2)
        covered = bytearray(ip)
        for mutable in (1, 8, 10, 11, 26, 27, 32):
            covered[mutable] = 0xFF
        return self[:14] + ip + zlib.crc32(b"\xff" * 8 + covered).to_bytes(4, "little")


def device_of(cluster, host):
    """Its interface has the same name."""
    return interface_of(cluster.plan().hosts[host])


def device_counter(cluster, host, name):
    counters = Path("/sys/class/infiniband", device_of(cluster, host), "ports/1/hw_counters")
    return int((counters / name).read_text())


def serve_ycsb(cluster):
    return cluster.bench_fast_path(*YCSB, seconds=300)


def send_frames(cluster, host, frames):
    """From the switch, down the host's link."""
    words = (sys.executable, "-S", "-c", REPLAY, host, *(frame.hex() for frame in frames))
    subprocess.run(cluster.command("switch", *words), check=True)


@contextmanager
def tapped(cluster, host):
    """Gives a list, which after the block holds the frames that crossed the host's link in it."""
    frames = []
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        tap.bind((device_of(cluster, host), ALL_PROTOCOLS))
        yield frames
        with suppress(BlockingIOError):
            while True:
                frames.append(Frame(tap.recv(2048, socket.MSG_DONTWAIT)))
