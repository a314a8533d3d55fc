// The verbs of a mock replica host, for tests/e2e/mock_host.py: `test-ring-writer OWN PEER`.
//
// It prints its offer in hexadecimal, reads the peer's, and says whether it has connected. Each
// line after that is one RDMA write into the peer's memory: OFFSET SIZE IMMEDIATE HEX. The bytes
// are padded with zeros to SIZE, and an IMMEDIATE of -1 is none. It answers each line with the
// device's verdict.
#include <endian.h>

#include <iostream>
#include <thread>

#include "host/hex.h"
#include "host/program.h"
#include "host/transport/rdma/ring_connection.h"

namespace stampede::rdma {
namespace {

constexpr size_t kLargestWrite = 2 << 20;

void doze() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

Bytes read_hex() {
  std::string digits;
  std::cin >> digits;
  return from_hex(digits);
}

ibv_wc_status carry_out(ibv_qp* pair, ibv_send_wr request) {
  ibv_send_wr* refused = nullptr;
  if (ibv_post_send(pair, &request, &refused) != 0) return IBV_WC_GENERAL_ERR;
  ibv_wc completion{};
  while (ibv_poll_cq(pair->send_cq, 1, &completion) == 0) doze();
  return completion.status;
}

void run(const std::vector<std::string>& addresses) {
  const Device device(UdpAddress::parse(addresses.at(0)).ip, {});
  TransportCounters counters;
  RingConnection connection(device, UdpAddress::parse(addresses.at(1)).ip, counters);
  std::cout << to_hex(encode(connection.offer())) << '\n';
  Offer theirs;
  if (!decode(read_hex(), theirs)) throw std::invalid_argument("that is no offer");
  connection.connect(theirs);
  while (!connection.finish_connecting()) doze();
  std::cout << (connection.broken() ? "broken" : "connected") << '\n';

  Region source = connection.domain().make_region(kLargestWrite, 0);
  uint64_t offset = 0;
  size_t size = 0;
  int64_t immediate = 0;
  while (std::cin >> offset >> size >> immediate) {
    Bytes bytes = read_hex();
    bytes.resize(std::min(size, kLargestWrite));
    std::copy(bytes.begin(), bytes.end(), source.bytes.begin());
    ibv_sge piece = source.piece(0, bytes.size());
    ibv_send_wr request{0, nullptr, &piece, 1};
    request.opcode = immediate < 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_WRITE_WITH_IMM;
    request.imm_data = htobe32(immediate);
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma = {theirs.ring_address + offset, theirs.ring_key};
    std::cout << ibv_wc_status_str(carry_out(connection.pair().get(), request)) << '\n';
  }
}

}  // namespace
}  // namespace stampede::rdma

int main(int argc, char** argv) {
  return stampede::run_program("test-ring-writer", argc, argv, stampede::rdma::run);
}
