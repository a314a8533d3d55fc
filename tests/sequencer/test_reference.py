"""Ties the reference, against which every sequencer is compared, to outside facts."""

import zlib
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import IP, UDP
from sequencer.reference import halfsiphash, stamped

from stampede.packets import Stampede


def test_published_halfsiphash_vectors():
    lines = Path(__file__).with_name("halfsiphash_vectors.txt").read_text().splitlines()
    published = [word for line in lines if not line.startswith("#") for word in line.split()]
    assert [halfsiphash(bytes(range(8)), bytes(range(n))).hex() for n in range(64)] == published


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.binary(min_size=40), st.binary(min_size=8, max_size=8), st.integers(1, 2**32 - 1))
def test_a_stamp_leaves_the_crc_unchanged(rest, key, number):
    packet = bytes(Stampede(group=7))[:24] + rest
    after = stamped(packet, key, 3, number)
    assert after != packet
    assert zlib.crc32(b"headers" + after) == zlib.crc32(b"headers" + packet)


def test_scapy_finds_the_layer_on_any_port():
    payload = stamped(bytes(Stampede(kind="relayed", group=7, sender=2) / b"x"), bytes(8), 3, 9)
    layer = IP(bytes(IP() / UDP(sport=1, dport=2) / payload))[Stampede]
    assert layer.mysummary() == "Stampede relayed group 7 sender 2 stamp 3:9"
    assert bytes(layer.payload) == b"x"
    assert Stampede not in IP(bytes(IP() / UDP(sport=1, dport=2) / payload[:63]))
