// The ingress half of each pass. See sequencer.p4 for the schedule.

// Decides what a packet from outside is, and gives one of ours its epoch and key.
control Admit(inout headers_t hdr, out bit<16> outcome) {
    @name(".addresses") table addresses {
        key = {
            hdr.ipv4.destination: exact @name("ip");
            hdr.udp.destination: exact @name("port");
        }
        actions = { NoAction; }
        const default_action = NoAction;
        size = 2 * MAX_GROUPS;
    }

    @hidden table blank_stamp {
        key = {
            hdr.stampede.epoch: exact;
            hdr.stampede.sequence: exact;
            hdr.stampede.mac: exact;
            hdr.stampede.balance: exact;
        }
        actions = { NoAction; }
        const entries = { (0, 0, 0, 0): NoAction(); }
    }

    // One entry holds all of an epoch, so a packet never sees parts of two.
    @name(".enter_epoch")
    action enter_epoch(bit<32> epoch, bit<32> key_0, bit<32> key_1, bit<32> first_number,
                       slot_t slot, bit<32> tenant) {
        hdr.stampede.epoch = epoch;
        hdr.stampede.sequence = first_number;
        hdr.work.setValid();
        hdr.work = { key_0, key_1, key_0, key_1, tenant, slot };
    }

    @name(".groups") table groups {
        key = {
            hdr.ipv4.destination: exact @name("ip");
            hdr.udp.destination: exact @name("port");
            hdr.stampede.group: exact @name("group");
        }
        actions = { enter_epoch; @defaultonly NoAction; }
        const default_action = NoAction;
        size = MAX_GROUPS;
    }

    action start_hash() {
        hdr.work.v2 = hdr.work.v2 ^ 0x6c796765;
        hdr.work.v3 = hdr.work.v3 ^ 0x74656462;
    }

    apply {
        outcome = FORWARDED;
        if (hdr.udp.isValid()) {
            if (addresses.apply().hit) {
                outcome = MALFORMED;
                if (hdr.stampede_rest.isValid() && hdr.stampede.magic == MAGIC &&
                    hdr.stampede.version == VERSION) {
                    outcome = ALREADY_STAMPED;
                    if (blank_stamp.apply().hit) {
                        outcome = STAMPED;
                    }
                    if (groups.apply().hit) {
                        start_hash();
                    } else {
                        outcome = UNKNOWN_GROUP;
                    }
                }
            }
        }
    }
}

// A bridge that does not learn: frames to an address without an entry are flooded.
control Forward(in headers_t hdr, inout port_t port, inout bit<16> multicast_group) {
    @name(".send_to") action send_to(port_t link) {
        port = link;
    }

    @name(".flood") action flood() {
        multicast_group = FLOOD_MULTICAST_GROUP;
    }

    @name(".stations") table stations {
        key = { hdr.ethernet.destination: exact @name("mac"); }
        actions = { send_to; @defaultonly flood; }
        const default_action = flood;
        size = 4096;
    }

    apply {
        stations.apply();
    }
}

// Sets `port` or `multicast_group`, or neither for a packet that is to be dropped.
control SequencerIngress(inout headers_t hdr, in port_t ingress_port, inout port_t port,
                         inout bit<16> multicast_group) {
    @name(".ingress_outcomes") PACKET_COUNTER(OUTCOMES) outcomes;
    Admit() admit;
    Forward() forward;
    Block() block;
    SwapBytes() swap_bytes;
    bit<16> outcome;
    bit<32> word;

    apply {
        if (!hdr.trip.isValid()) {
            admit.apply(hdr, outcome);
            hdr.trip.setValid();
            hdr.trip = { NOT_OURS, 0, ingress_port };
            if (outcome == STAMPED) {
                hdr.trip.pass = 1;
                port = RECIRCULATION_PORT;
            } else {
                outcomes.count(outcome);
                if (outcome == FORWARDED) {
                    forward.apply(hdr, port, multicast_group);
                }
            }
        } else {
            if (hdr.trip.pass == 1) {
                swap_bytes.apply(hdr.stampede.tag_0, word);
                port = RECIRCULATION_PORT;
            } else if (hdr.trip.pass == 2) {
                word = 12 << 24;  // The length of the message.
                port = RECIRCULATION_PORT;
            } else {
                word = 0;
                multicast_group = hdr.work.slot;
            }
            hdr.trip.pass = hdr.trip.pass + 1;
            block.apply(hdr.work, word);
        }
    }
}
