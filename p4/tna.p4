// The sequencer for Tofino 1.

#include <core.p4>
#include <tna.p4>

#include "body/headers.p4"

const port_t RECIRCULATION_PORT = 68;  // Pipe 0's.

#define ROTATE_LEFT(field, bits) funnel_shift_right(field, field, field, 32 - bits)
#define PACKET_COUNTER(size) Counter<bit<64>, bit<16>>(size, CounterType_t.PACKETS)

control SwapBytes(in bit<32> from, out bit<32> to) {
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) identity;

    action swap() {
        to = identity.get({ from[7:0], from[15:8], from[23:16], from[31:24] });
    }

    apply {
        swap();
    }
}

// When a word is cut into bytes, the compiler cuts all that share an ALU operation with it, and then
// cannot place them. A copy through a hash unit shares none.
control Detach(in bit<32> from, out bit<32> to) {
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) identity;

    action copy() {
        to = identity.get(from);
    }

    apply {
        copy();
    }
}

control StampCrc(in stampede_h stampede, out bit<32> crc) {
    Hash<bit<32>>(HashAlgorithm_t.CRC32) crc32;

    action compute() {
        crc = crc32.get({ stampede.epoch, stampede.sequence, stampede.mac });
    }

    apply {
        compute();
    }
}

struct counter_t {
    bit<32> tenant;
    bit<32> last_number;
}

control TakeNumber(in work_h work, inout bit<32> number) {
    Register<counter_t, slot_t>(SLOTS) counters;
    RegisterAction<counter_t, slot_t, bit<32>>(counters) advance = {
        void apply(inout counter_t counter, out bit<32> taken) {
            if (counter.tenant != work.tenant) {
                counter.tenant = work.tenant;
                counter.last_number = number;
            } else if (counter.last_number != 0) {
                counter.last_number = counter.last_number + 1;
            }
            taken = counter.last_number;
        }
    };

    action take() {
        number = advance.execute(work.slot);
    }

    apply {
        take();
    }
}

#include "body/sequencer.p4"

struct metadata_t {}

@noWarn("uninitialized-use")
parser IngressParse(packet_in packet, out headers_t hdr, out metadata_t meta,
                    out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        transition select(intrinsic.ingress_port) {
            RECIRCULATION_PORT: from_inside;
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

control IngressStages(inout headers_t hdr, inout metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
                inout ingress_intrinsic_metadata_for_tm_t for_manager) {
    apply {
        SequencerIngress.apply(hdr, intrinsic.ingress_port, for_manager.ucast_egress_port,
                               for_manager.mcast_grp_a);
    }
}

control IngressDeparse(packet_out packet, inout headers_t hdr, in metadata_t meta,
                       in ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    apply {
        packet.emit(hdr);
    }
}

@noWarn("uninitialized-use")
parser EgressParse(packet_in packet, out headers_t hdr, out metadata_t meta,
                   out egress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        FromInside.apply(packet, hdr);
        transition accept;
    }
}

control EgressStages(inout headers_t hdr, inout metadata_t meta, in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t from_parser,
               inout egress_intrinsic_metadata_for_deparser_t for_deparser,
               inout egress_intrinsic_metadata_for_output_port_t for_port) {
    apply {
        SequencerEgress.apply(hdr, intrinsic.egress_port, intrinsic.egress_rid,
                              for_deparser.drop_ctl[0:0]);
    }
}

control EgressDeparse(packet_out packet, inout headers_t hdr, in metadata_t meta,
                      in egress_intrinsic_metadata_for_deparser_t for_deparser) {
    Checksum() checksum;

    apply {
        hdr.ipv4.checksum = checksum.update(IPV4_CHECKSUM_FIELDS(hdr.ipv4));
        packet.emit(hdr);
    }
}

Pipeline(IngressParse(), IngressStages(), IngressDeparse(), EgressParse(), EgressStages(), EgressDeparse()) pipe;
Switch(pipe) main;
