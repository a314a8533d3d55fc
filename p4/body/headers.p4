// The headers, and the names that the body and the programs around it share.

typedef bit<9> port_t;
typedef bit<16> slot_t;  // One epoch of one group: an index of counters, and a multicast group.

const bit<32> MAX_GROUPS = 1024;
const bit<32> SLOTS = 4096;
const bit<16> FLOOD_MULTICAST_GROUP = 1;

const bit<16> ROCE_PORT = 4791;
const bit<8> ROCE_UD_SEND_ONLY = 0x64;

const bit<16> MAGIC = 0x5354;
const bit<8> VERSION = 1;

// Indexes of the `ingress_outcomes` and `egress_outcomes` counters.
const bit<16> STAMPED = 0;
const bit<16> FORWARDED = 1;
const bit<16> MALFORMED = 2;
const bit<16> UNKNOWN_GROUP = 3;
const bit<16> ALREADY_STAMPED = 4;
const bit<16> EXHAUSTED = 5;
const bit<32> OUTCOMES = 6;

const bit<8> NOT_OURS = 0;
const bit<8> LAST_PASS = 4;

// This header and the next lead a packet inside the switch, and never leave it.
header trip_h {
    bit<8> pass;  // From 1, or NOT_OURS.
    bit<7> zero;
    port_t ingress_port;
}

header work_h {
    bit<32> v0;
    bit<32> v1;
    bit<32> v2;
    bit<32> v3;
    bit<32> tenant;  // Tells this epoch from the one that had the slot before.
    slot_t slot;
}

header ethernet_h {
    bit<48> destination;
    bit<48> source;
    bit<16> protocol;
}

header vlan_h {
    bit<16> tag;
    bit<16> protocol;
}

header ipv4_h {
    bit<8> version_and_length;
    bit<8> traffic_class;
    bit<16> length;
    bit<16> id;
    bit<16> fragment;
    bit<8> ttl;
    bit<8> protocol;
    bit<16> checksum;
    bit<32> source;
    bit<32> destination;
}

#define IPV4_CHECKSUM_FIELDS(ip) \
    { ip.version_and_length, ip.traffic_class, ip.length, ip.id, ip.fragment, ip.ttl, \
      ip.protocol, ip.source, ip.destination }

header udp_h {
    bit<16> source;
    bit<16> destination;
    bit<16> length;
    bit<16> checksum;
}

// RoCEv2's BTH and DETH.
header roce_h {
    bit<8> opcode;
    bit<152> rest;
}

// The half of our 64-byte header that a sequencer reads.
header stampede_h {
    bit<16> magic;
    bit<8> version;
    bit<8> kind;
    bit<32> group;
    bit<32> epoch;
    bit<32> sequence;
    bit<32> mac;
    bit<32> balance;
    bit<32> tag_0;
    bit<32> tag_1;
}

// The other half, parsed only to see that it is there.
header stampede_rest_h {
    bit<256> bytes;
}

struct headers_t {
    trip_h trip;
    work_h work;
    ethernet_h ethernet;
    vlan_h vlan;
    ipv4_h ipv4;
    udp_h udp;
    roce_h roce;
    stampede_h stampede;
    stampede_rest_h stampede_rest;
}
