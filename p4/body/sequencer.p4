// The sequencer, for any architecture. A packet of ours makes four passes:
//
//   pass   ingress                              egress
//   1      find the group's epoch and key       take a number, and hash it
//   2      hash bytes 0 to 3 of the tag         hash bytes 4 to 7 of the tag
//   3      hash the length                      two closing rounds
//   4      two closing rounds, and multicast    write MAC and balance word, address the copy
//
// Each pipe of a Tofino has registers of its own. The number is taken on the way out to the one
// recirculation port, so packets from all pipes meet the same counter, and stay in its order.
//
// The program around this includes headers.p4, and then defines:
//
//   RECIRCULATION_PORT
//   ROTATE_LEFT(field, bits)   rotates in place
//   PACKET_COUNTER(size)       the type of an array of counters
//   SwapBytes(from, to)
//   Detach(from, to)           copies a word that is then cut into bytes
//   StampCrc(stampede, crc)    the usual CRC-32 of epoch, sequence number and MAC
//   TakeNumber(work, number)   `number` comes in as the epoch's first. A slot with a new tenant
//                              starts there, so the control plane never writes a register. Later
//                              packets count up, and get 0 for ever once the counter has wrapped

#include "parsers.p4"
#include "halfsiphash.p4"
#include "ingress.p4"
#include "egress.p4"
