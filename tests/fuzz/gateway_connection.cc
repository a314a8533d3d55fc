// Any bytes as an HTTP/2 connection to the gateway, or as the body of one call. Requests are read
// as etcd's transactions, and at the end nothing is left in the buffer.
// Links: stampede_grpc stampede_etcd_messages
#include "host/gateway/etcd/kv_messages.h"
#include "host/gateway/grpc/connection.h"

using namespace stampede;
using namespace std::string_literals;

namespace {

// Settings, and then headers that open a POST to "/" as stream 1.
const std::string kOpening =
    NGHTTP2_CLIENT_MAGIC + "\0\0\0\4\0\0\0\0\0"s + "\0\0\6\1\4\0\0\0\1\x83\x86\x84\1\1a"s;

void answer(const grpc::CallPtr& call, std::string_view request) {
  const Bytes operation = kv::encode_operation(etcd::read_txn(grpc::Message(request)));
  call->send(grpc::frame_of([&](grpc::Writer& out) { out.text(1, ByteView(operation).text()); }));
  call->finish();
}

// Returns the number of requests that reached the service.
size_t converse(std::string_view input) {
  size_t requests = 0;
  grpc::Commons commons;
  commons.max_message_bytes = commons.max_buffered_bytes = 1 << 14;
  commons.methods["/"].one_request = [&](const grpc::CallPtr& call, std::string_view request) {
    ++requests;
    answer(call, request);
  };
  {
    constexpr size_t kPieceBytes = 37;
    grpc::Connection connection(commons, 0);
    for (size_t at = 0; at < input.size() && !connection.over(); at += kPieceBytes) {
      if (!connection.receive(input.substr(at, kPieceBytes))) break;
      connection.sent(connection.output().size());
    }
  }
  STAMPEDE_CHECK(commons.buffered_bytes == 0);
  return requests;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(ByteView(data, size).sub(0, 8000).text());
  converse(kOpening + input);

  std::string frame = grpc::new_frame() + input;
  grpc::seal_frame(frame);
  const std::string length = {0, static_cast<char>(frame.size() >> 8),
                              static_cast<char>(frame.size())};
  STAMPEDE_CHECK(converse(kOpening + length + "\0\1\0\0\0\1"s + frame) == 1);
  return 0;
}
