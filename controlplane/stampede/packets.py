"""A Scapy layer for Stampede's header. Once it is imported, Scapy finds ours on any UDP port,
and in RoCEv2's unreliable datagrams.
"""

from scapy.contrib.roce import BTH
from scapy.fields import (
    BitEnumField,
    BitField,
    ByteField,
    IntField,
    LongField,
    X3BytesField,
    XIntField,
    XShortField,
    XStrFixedLenField,
)
from scapy.layers.inet import UDP
from scapy.packet import Packet, Raw, bind_layers

MAGIC = 0x5354
VERSION = 1
HEADER_BYTES = 64
UD_SEND_ONLY = 0x64
KINDS = {1: "ordered", 2: "relayed", 3: "direct", 4: "reply", 5: "peer", 6: "broadcast"}


class Stampede(Packet):
    """The 64-byte header. Its payload is the ciphertext, and then any padding."""

    name = "Stampede"
    fields_desc = [  # noqa: RUF012 (Scapy's convention)
        XShortField("magic", MAGIC),
        ByteField("version", VERSION),
        BitField("padded", 0, 1),
        BitEnumField("kind", 1, 7, KINDS),
        IntField("group", 0),
        IntField("epoch", 0),
        IntField("sequence", 0),
        XIntField("mac", 0),
        XIntField("balance", 0),
        XStrFixedLenField("tag", bytes(16), 16),
        IntField("sender", 0),
        XStrFixedLenField("context", bytes(12), 12),
        LongField("counter", 0),
    ]

    def mysummary(self) -> str:
        stamp = "stamp %epoch%:%sequence%" if self.epoch else "unstamped"
        return self.sprintf(f"Stampede %kind% group %group% sender %sender% {stamp}")


class DETH(Packet):
    """RoCE's datagram header, which Scapy lacks."""

    fields_desc = [  # noqa: RUF012
        XIntField("queue_key", 0),
        ByteField("reserved", 0),
        X3BytesField("source_queue", 0),
    ]

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        return Stampede if _is_ours(payload) else Raw


def _is_ours(payload: bytes) -> bool:
    return len(payload) >= HEADER_BYTES and payload.startswith(MAGIC.to_bytes(2) + bytes([VERSION]))


def _guess_udp_payload(udp: UDP, payload: bytes) -> type[Packet]:
    return Stampede if _is_ours(payload) else _guess_by_port(udp, payload)


bind_layers(BTH, DETH, opcode=UD_SEND_ONLY)

# Scapy binds layers only by the fields of the layer below, and we have no fixed port.
_guess_by_port = UDP.guess_payload_class
UDP.guess_payload_class = _guess_udp_payload  # type: ignore[method-assign, assignment]
