// The sequencer for bmv2. It keeps the Tofino's passes, so that running it tests their schedule.

#define V1MODEL_VERSION 20200408
#include <core.p4>
#include <v1model.p4>

#include "body/headers.p4"

const port_t RECIRCULATION_PORT = 510;
const bit<32> RECIRCULATED = 4;  // An `instance_type`.

#define ROTATE_LEFT(field, bits) field = field << bits | field >> (32 - bits)
#define PACKET_COUNTER(size) counter<bit<16>>(size, CounterType.packets)

control SwapBytes(in bit<32> from, out bit<32> to) {
    apply {
        to = from[7:0] ++ from[15:8] ++ from[23:16] ++ from[31:24];
    }
}

control Detach(in bit<32> from, out bit<32> to) {
    apply {
        to = from;
    }
}

control StampCrc(in stampede_h stampede, out bit<32> crc) {
    apply {
        hash(crc, HashAlgorithm.crc32, 32w0, { stampede.epoch, stampede.sequence, stampede.mac },
             33w1 << 32);
    }
}

control TakeNumber(in work_h work, inout bit<32> number) {
    register<bit<32>, slot_t>(SLOTS) tenants;
    register<bit<32>, slot_t>(SLOTS) last_numbers;
    bit<32> tenant;

    apply {
        @atomic {
            tenants.read(tenant, work.slot);
            if (tenant == work.tenant) {
                last_numbers.read(number, work.slot);
                number = number == 0 ? 0 : number + 1;
            }
            tenants.write(work.slot, work.tenant);
            last_numbers.write(work.slot, number);
        }
    }
}

#include "body/sequencer.p4"

struct metadata_t {
    bool is_copy;
}

@noWarn("uninitialized-use")
parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta,
             inout standard_metadata_t standard) {
    state start {
        transition select(standard.instance_type) {
            RECIRCULATED: from_inside;
            default: from_outside;
        }
    }

    state from_inside {
        FromInside.apply(packet, hdr);
        transition accept;
    }

    state from_outside {
        FromOutside.apply(packet, hdr);
        transition accept;
    }
}

control VerifyNothing(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control IngressStages(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        mark_to_drop(standard);
        SequencerIngress.apply(hdr, standard.ingress_port, standard.egress_spec, standard.mcast_grp);
    }
}

control EgressStages(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        meta.is_copy = hdr.trip.pass == LAST_PASS;
        bit<1> drop = 0;
        SequencerEgress.apply(hdr, standard.egress_port, standard.egress_rid, drop);
        if (drop == 1) {
            mark_to_drop(standard);
        } else if (hdr.trip.isValid()) {
            recirculate_preserving_field_list(0);
        }
    }
}

control UpdateChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(meta.is_copy, IPV4_CHECKSUM_FIELDS(hdr.ipv4), hdr.ipv4.checksum,
                        HashAlgorithm.csum16);
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(Parse(), VerifyNothing(), IngressStages(), EgressStages(), UpdateChecksum(), Deparse()) main;
