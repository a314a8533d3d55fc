#include "host/replica/attestation.h"

#include <poll.h>

#include <nlohmann/json.hpp>

#include "enclave/crypto/sha256.h"
#include "host/replica/stored_keys.h"
#include "host/replica/text.h"
#include "host/transport/poller.h"

namespace stampede {
namespace {

using nlohmann::json;

constexpr int kExchangeVersion = 1;
constexpr std::string_view kHostLabel = "stampede host";
constexpr size_t kMaxImageBytes = 1 << 30;
// Long enough for a verifier that has to fetch collateral.
constexpr Micros kPatienceUs = 30'000'000;
constexpr int kPollMs = 10;

// One connection, on which each message is answered.
class Exchange {
 public:
  Exchange(const TlsIdentity& identity, const StreamAddress& address,
           const std::function<void()>& meanwhile)
      : meanwhile_(meanwhile),
        stream_(identity, address, [this](int fd, int16_t events) { wait(fd, events); }) {}

  // The string `field` of the answer.
  std::string ask(const std::string& message, const char* field) {
    stream_.write_line(message);
    const json answer = json::parse(stream_.read_line(), nullptr, false);
    const auto has = [&](const char* name) {
      return answer.contains(name) && answer[name].is_string();
    };
    if (has("error")) {
      throw std::runtime_error("the control plane refused this replica: " +
                               answer["error"].get<std::string>());
    }
    if (has("later")) {
      throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                              answer["later"].get<std::string>());
    }
    if (!has(field)) throw std::invalid_argument(std::string("it has no ") + field);
    return answer[field].get<std::string>();
  }

 private:
  void wait(int fd, int16_t events) {
    if (monotonic_us() > deadline_) {
      throw std::system_error(std::make_error_code(std::errc::timed_out));
    }
    pollfd watched{fd, events};
    poll(&watched, 1, kPollMs);
    meanwhile_();
  }

  const std::function<void()>& meanwhile_;
  const Micros deadline_ = monotonic_us() + kPatienceUs;
  TlsStream stream_;  // Last, since it waits while it connects.
};

}  // namespace

Attestation::Attestation(const ReplicaOptions& options, const TlsIdentity& identity,
                         const Enclave& enclave, EnclaveLink& link)
    : options_(options),
      identity_(identity),
      kind_(enclave.kind()),
      link_(link),
      credential_(options.credential) {
  if (kind_ != EvidenceKind::kSgx) {
    simulated_measurement_ = encode(sha256(ByteView(read_file(enclave.image(), kMaxImageBytes))));
  }
}

void Attestation::run(const std::function<void()>& meanwhile) {
  Exchange exchange(identity_, options_.controlplane, meanwhile);
  const json hello{{"op", "attest"},
                   {"version", kExchangeVersion},
                   {"replica", raw(options_.replica)},
                   {"disk_keys", stored_key_generations(options_.data_dir)}};
  try {
    const Nonce nonce = key_from_hex(exchange.ask(hello.dump(), "nonce"));
    link_.provision(from_hex(exchange.ask(evidence_message(nonce), "provision")));
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(std::string("the control plane's answer makes no sense: ") +
                             error.what());
  }
}

std::string Attestation::evidence_message(const Nonce& nonce) {
  const AttestAnswer answer = link_.attest(nonce);
  const Bytes evidence = encode(Rest{simulated_measurement_}, Rest{answer.evidence});
  const Bytes signature = credential_.sign(encode(Rest{ByteView(kHostLabel)}, options_.replica,
                                                  nonce, answer.enclave_key, Rest{evidence}));
  return json{{"kind", kEvidenceKindNames[raw(kind_)]},
              {"evidence", to_hex(evidence)},
              {"enclave_key", to_hex(answer.enclave_key)},
              {"host_signature", to_hex(signature)}}
      .dump();
}

}  // namespace stampede
