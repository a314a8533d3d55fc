// Our packets are UDP over IPv4 with at most one VLAN tag, no IP options, and not in fragments.
// On RoCEv2's port they are unreliable datagrams.

@noWarn("parser-transition")
parser Frame(packet_in packet, inout headers_t hdr)(bool from_outside) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.protocol) {
            0x8100: vlan;
            0x0800: ipv4;
            default: accept;
        }
    }

    state vlan {
        packet.extract(hdr.vlan);
        transition select(hdr.vlan.protocol) {
            0x0800: ipv4;
            default: accept;
        }
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.version_and_length, hdr.ipv4.fragment, hdr.ipv4.protocol) {
            (0x45, 0 &&& 0x3fff, 17): udp;
            default: accept;
        }
    }

    // There is no room for our header below 72 bytes, or below 96 with RoCE's headers and ICRC.
    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.destination, hdr.udp.length) {
            (_, 0 &&& 0xffc0): accept;
            (_, 64 &&& 0xfff8): accept;
            (ROCE_PORT, 64 &&& 0xffe0): accept;
            (ROCE_PORT, _): roce;
            default: stampede;
        }
    }

    state roce {
        packet.extract(hdr.roce);
        transition select(hdr.roce.opcode) {
            ROCE_UD_SEND_ONLY: stampede;
            default: accept;
        }
    }

    // A Tofino's egress parses 160 bytes at most, so only the first parser goes further.
    state stampede {
        packet.extract(hdr.stampede);
        transition select(from_outside) {
            true: stampede_rest;
            false: accept;
        }
    }

    state stampede_rest {
        packet.extract(hdr.stampede_rest);
        transition accept;
    }
}

parser FromOutside(packet_in packet, inout headers_t hdr) {
    Frame(true) frame;

    state start {
        frame.apply(packet, hdr);
        transition accept;
    }
}

parser FromInside(packet_in packet, inout headers_t hdr) {
    Frame(false) frame;

    state start {
        packet.extract(hdr.trip);
        transition select(hdr.trip.pass) {
            NOT_OURS: accept;
            default: ours;
        }
    }

    state ours {
        packet.extract(hdr.work);
        frame.apply(packet, hdr);
        transition accept;
    }
}
