"""Wireshark's reading of packets that the Scapy layer wrote."""

import shutil
import subprocess

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap

from stampede.packets import DETH, Stampede
from stampede.sequencers.p4_compiler import SOURCES

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")

HEADER = {
    "kind": 2,
    "group": 7,
    "epoch": 3,
    "sequence": 2**32 - 1,
    "mac": 0x11223344,
    "balance": 0x55667788,
    "tag": bytes(range(16)),
    "sender": 5,
    "context": bytes(range(20, 32)),
    "counter": 2**63 + 1,
}


def dissect(directory, datagrams, columns):
    frames = [
        Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
        / IP(src="10.9.0.1", dst="10.9.0.2")
        / UDP(sport=40000, dport=port)
        / payload
        for port, payload in datagrams
    ]
    wrpcap(str(directory / "capture.pcap"), frames)
    argv = ["tshark", "-n", "-X", f"lua_script:{SOURCES / 'stampede.lua'}", "-r", "capture.pcap"]
    argv += ["-T", "fields", *(f"-e{column}" for column in columns)]
    lines = subprocess.check_output(argv, cwd=directory, text=True).splitlines()
    return [dict(zip(columns, line.split("\t"), strict=True)) for line in lines]


def test_the_dissector_agrees_with_scapy(tmp_path):
    body = ["stampede.ciphertext", "stampede.padding"]
    columns = [*(f"stampede.{name}" for name in HEADER), *body, "_ws.col.Info", "_ws.expert"]
    long_padding = bytes(298) + b"\x2c\x81"
    stamped, short, long, nonsense, cut, foreign, roce = rows = dissect(
        tmp_path,
        [
            (7000, Stampede(**HEADER) / b"abc"),
            (41234, Stampede(padded=1) / b"abc\0\0\3"),
            (7000, Stampede(padded=1) / (b"abc" + long_padding)),
            (7000, Stampede(padded=1) / b"ab\x7f"),
            (41234, bytes(Stampede())[:63]),
            (41234, Stampede(version=2)),
            (4791, BTH(dqpn=0xFFFFFF) / DETH(source_queue=17) / Stampede(**HEADER) / b"abcd"),
        ],
        columns,
    )
    for name, value in HEADER.items():
        shown = stamped[f"stampede.{name}"]
        assert (bytes.fromhex(shown) if isinstance(value, bytes) else int(shown, 0)) == value
    assert stamped["_ws.col.Info"] == "relayed group 7 sender 5 stamp 3:4294967295"
    assert short["_ws.col.Info"] == "ordered group 0 sender 0 unstamped"
    assert [[row[column] for column in body] for row in (stamped, short, long, nonsense)] == [
        ["616263", ""],
        ["616263", "000003"],
        ["616263", long_padding.hex()],
        ["61627f", ""],
    ]
    assert roce == stamped | {"stampede.ciphertext": "61626364"}
    assert cut["stampede.group"] == foreign["stampede.group"] == ""
    assert not any(row["_ws.expert"] for row in rows)
