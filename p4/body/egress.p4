// The egress half of each pass. See sequencer.p4 for the schedule.

// Writes the MAC and the balance word.
control FinishStamp(inout stampede_h stampede, in work_h work) {
    // The usual CRC-32 of 12 zero bytes, swapped. Taking it off leaves the bare remainder.
    const bit<32> CRC_OF_ZEROS = 0x6fc6d57b;
    Detach() detach;
    SwapBytes() swap_hash;
    SwapBytes() swap_crc;
    StampCrc() stamp_crc;
    bit<32> hash;
    bit<32> detached;
    bit<32> crc;

    apply {
        hash = work.v1 ^ work.v3;
        detach.apply(hash, detached);
        swap_hash.apply(detached, stampede.mac);
        stamp_crc.apply(stampede, crc);
        swap_crc.apply(crc, stampede.balance);
        stampede.balance = stampede.balance ^ CRC_OF_ZEROS;
    }
}

// A copy comes from the group's address, and has no UDP checksum. A RoCE copy keeps its addresses,
// which its ICRC covers: its entries have no action.
control AddressCopy(inout headers_t hdr, in bit<16> replica) {
    @name(".send_to_member")
    action send_to_member(bit<48> source_mac, bit<48> mac, bit<32> ip, bit<16> port) {
        hdr.ethernet.source = source_mac;
        hdr.ethernet.destination = mac;
        hdr.ipv4.source = hdr.ipv4.destination;
        hdr.ipv4.destination = ip;
        hdr.udp.source = hdr.udp.destination;
        hdr.udp.destination = port;
    }

    @name(".members") table members {
        key = {
            hdr.work.slot: exact @name("slot");
            replica: exact @name("replica");
        }
        actions = { send_to_member; NoAction; }
        const default_action = NoAction;
        size = 9 * 2 * MAX_GROUPS;
    }

    apply {
        members.apply();
        hdr.udp.checksum = 0;
    }
}

// Sets `drop`, or leaves it as it is. A packet that still has its `trip` header must recirculate.
control SequencerEgress(inout headers_t hdr, in port_t port, in bit<16> replica, inout bit<1> drop) {
    @name(".egress_outcomes") PACKET_COUNTER(OUTCOMES) outcomes;
    @name(".numbers_taken") PACKET_COUNTER(SLOTS) numbers_taken;
    TakeNumber() take_number;
    Block() block;
    SwapBytes() swap_number;
    SwapBytes() swap_tag;
    FinishStamp() finish_stamp;
    AddressCopy() address_copy;
    bit<16> outcome;
    bit<32> word;

    apply {
        if (hdr.trip.pass == NOT_OURS) {
            if (port == hdr.trip.ingress_port) {
                drop = 1;
            }
            hdr.trip.setInvalid();
        } else if (hdr.trip.pass == LAST_PASS) {
            finish_stamp.apply(hdr.stampede, hdr.work);
            address_copy.apply(hdr, replica);
            hdr.trip.setInvalid();
            hdr.work.setInvalid();
        } else {
            if (hdr.trip.pass == 1) {
                take_number.apply(hdr.work, hdr.stampede.sequence);
                numbers_taken.count(hdr.work.slot);
                swap_number.apply(hdr.stampede.sequence, word);
                outcome = STAMPED;
                if (hdr.stampede.sequence == 0) {
                    outcome = EXHAUSTED;
                    drop = 1;
                }
                outcomes.count(outcome);
            } else if (hdr.trip.pass == 2) {
                swap_tag.apply(hdr.stampede.tag_1, word);
            } else {
                word = 0;
                hdr.work.v2 = hdr.work.v2 ^ 0xff;
            }
            block.apply(hdr.work, word);
        }
    }
}
