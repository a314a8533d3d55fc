// The ledger's client: `teller CLIENT.json ACCOUNT` or `teller CLIENT.json FROM TO AMOUNT`.
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <future>

#include "host/client/client.h"
#include "transfer.h"

using namespace stampede;

namespace {

template <class Answer>
Answer call(Client& client, Access access, Bytes operation) {
  std::promise<Result<Bytes>> reply;
  client.submit(access, std::move(operation), [&reply](Result<ByteView> result) {
    reply.set_value(result ? Result<Bytes>(result->copy()) : result.error());
  });
  Result<Bytes> result = reply.get_future().get();
  if (!result) throw std::runtime_error(result.error().message);
  Answer answer{};
  if (!decode(*result, answer)) throw std::runtime_error("this cluster does not run the ledger");
  return answer;
}

uint32_t amount_in(std::string_view text) {
  uint32_t amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  if (error != std::errc() || end != text.end()) throw std::runtime_error("that is no amount");
  return amount;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 5)
    throw std::runtime_error("give CLIENT.json, and ACCOUNT or FROM TO AMOUNT");
  Client client(ClientOptions::load(argv[1]));
  if (argc == 3) {
    std::printf("%" PRId64 "\n", call<int64_t>(client, Access::kRead, ByteView(argv[2]).copy()));
  } else {
    const Transfer transfer{argv[2], argv[3], amount_in(argv[4])};
    std::puts(call<bool>(client, Access::kWrite, encode(transfer)) ? "done" : "refused");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "teller: %s\n", error.what());
  return 1;
}
