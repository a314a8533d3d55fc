"""Captures and injects datagrams on the hosts of a test cluster."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from e2e.cluster import eventually
from scapy.layers.inet import UDP
from scapy.utils import rdpcap

from stampede.dev.options import is_privileged
from stampede.packets import Stampede

SENDER = """
import socket, sys
with socket.socket(type=socket.SOCK_DGRAM) as sender:
    for line in sys.stdin:
        sender.sendto(bytes.fromhex(line), (sys.argv[1], int(sys.argv[2])))
"""
LAST_PACKET = b"the capture ends here"


def inject(cluster, address, datagrams):
    """Sends from the client's host to one of the cluster's own addresses."""
    command = cluster.command("client", sys.executable, "-S", "-c", SENDER, *address.split(":"))
    lines = "".join(f"{datagram.hex()}\n" for datagram in datagrams)
    subprocess.run(command, input=lines, text=True, check=True)


@contextmanager
def capture(cluster, name, path):
    """Writes all that a replica's host sends and receives during the block to a pcap file."""
    if not is_privileged():
        pytest.skip("capturing packets needs root")
    address = cluster.address_of(name)
    interface = "lo" if cluster.plan().on_loopback else "eth0"
    options = ["-Z", "root", "-B", 65536, "-pU", "--immediate-mode", "-i", interface, "-w", "-"]
    subnet = address.rpartition(".")[0]
    with (
        path.open("wb") as file,
        subprocess.Popen(
            cluster.command(name, "tcpdump", *options, f"net {subnet}.0/24"),
            stdout=file,
            stderr=subprocess.PIPE,
        ) as tcpdump,
    ):
        try:
            assert any(b"listening" in line for line in tcpdump.stderr)
            yield

            def caught_up():
                inject(cluster, address, [LAST_PACKET])
                return LAST_PACKET in path.read_bytes()

            eventually(caught_up)
        finally:
            tcpdump.send_signal(signal.SIGINT)


def our_packets(path):
    """The Stampede packets of a capture, each with the IP address that it was sent to."""
    frames = [frame for frame in rdpcap(str(path)) if Stampede in frame and UDP in frame]
    return [(frame[UDP].underlayer.dst, frame[Stampede]) for frame in frames]
