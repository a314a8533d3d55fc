"""Stands in for the host of a stopped replica over RDMA, to send a peer what no replica would."""

import socket
import struct
import subprocess
import time
from contextlib import contextmanager

from stampede.programs import find_program
from stampede.spec import split_address

# As in host/transport/rdma/replica_link.h. An offer is as in pairing.h.
GREETING = struct.Struct(">I?I25s8s")
FORMAT = 0x53545201
GREETING_PERIOD = 0.1
NO_LIFE = bytes(8)
RING_BYTES = 2 << 20
CREDIT_OFFSET = RING_BYTES


def batch_of(*packets):
    return b"".join(len(packet).to_bytes(2) + packet for packet in packets)


class MockHost:
    def __init__(self, own_address, peer_address):
        self._addresses = own_address, peer_address
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)  # Its IP may be gone.
        self._socket.bind(split_address(own_address))
        self._socket.connect(split_address(peer_address))
        self._socket.settimeout(60)
        self._writer = None

    def close(self):
        self._socket.close()

    def greet(self, offer, taken_life=NO_LIFE, wants_answer=False):
        self._socket.send(GREETING.pack(FORMAT, wants_answer, 0, offer, taken_life))

    @contextmanager
    def connected(self, ring=None):
        """Writes go to `ring`, an address and a key, instead of the one that the peer offers."""
        command = [find_program("test-ring-writer"), *self._addresses]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as self._writer:
            ours = bytes.fromhex(self._writer.stdout.readline())
            taken_life = NO_LIFE
            while taken_life != ours[:8]:
                time.sleep(GREETING_PERIOD / 10)
                self.greet(ours, wants_answer=True)
                *_, theirs, taken_life = GREETING.unpack(self._socket.recv(GREETING.size))
            if ring:
                theirs = theirs[:12] + ring + theirs[24:]
            print(theirs.hex(), file=self._writer.stdin, flush=True)
            assert self._writer.stdout.readline() == "connected\n"
            self.greet(ours, taken_life=theirs[:8])
            yield

    def write(self, offset, data, *, size=None, immediate=None):
        """The device's verdict. An immediate value tells the peer where to find a batch."""
        words = offset, size or len(data), -1 if immediate is None else immediate, data.hex()
        print(*words, file=self._writer.stdin, flush=True)
        return self._writer.stdout.readline().strip()
