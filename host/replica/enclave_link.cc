#include "host/replica/enclave_link.h"

#include <cstdlib>
#include <stdexcept>

namespace stampede {
namespace {

// Pages become resident only when a burst reaches them.
uint8_t* allocate_rings() {
  void* memory = std::calloc(Rings::kBytes, 1);
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<uint8_t*>(memory);
}

// Pops records for as long as `take` accepts them.
template <class Take>
void drain(RingReader& ring, const Take& take) {
  ring.refresh();
  for (auto record = ring.peek(); record; record = ring.peek()) {
    if (!take(record->label, ByteView(record->data, record->size))) break;
    ring.pop(*record);
  }
  ring.publish();
}

}  // namespace

EnclaveLink::EnclaveLink(Enclave& enclave, const PublicKey& owner)
    : enclave_(enclave),
      memory_(allocate_rings(), std::free),
      rings_(memory_.get()),
      inbound_(rings_.inbound),
      packets_(rings_.packets),
      disk_requests_(rings_.disk_requests),
      output_(kMaxCallBytes) {
  call(Call::kStart,
       encode(StartRequest{kBoundaryVersion, reinterpret_cast<uintptr_t>(memory_.get()), owner}));
}

AttestAnswer EnclaveLink::attest(const Nonce& nonce) {
  const AttestRequest request{nonce, enclave_.kind() == EvidenceKind::kSgx};
  AttestAnswer answer;
  STAMPEDE_CHECK(decode(call(Call::kAttest, encode(request)), answer));
  return answer;
}

bool EnclaveLink::deliver(const DiskCompletion& completion) {
  completion_.resize(completion.data.size());
  completion.data.copy_to(completion_.data());
  return inbound_.push({RecordKind::kDiskCompletion, raw(completion.error), completion.id},
                       completion_);
}

Micros EnclaveLink::step(Network& network, Disk& disk) {
  inbound_.publish();
  Micros deadline = 0;
  STAMPEDE_CHECK(decode(call(Call::kStep), deadline));
  inbound_.refresh();
  drain(disk_requests_, [&](RecordLabel /*label*/, ByteView encoded) {
    DiskRequest request;
    STAMPEDE_CHECK(decode(encoded, request));
    return disk.submit(request);
  });
  drain(packets_, [&](RecordLabel label, ByteView packet) {
    network.send(Peer{label.word}, packet);
    return true;
  });
  return deadline;
}

ReplicaStatus EnclaveLink::status() {
  Reader reader(call(Call::kStatus));
  ReplicaStatus status;
  transfer_status(reader, status);
  if (!reader.finished()) throw std::runtime_error("the enclave is of another version");
  return status;
}

std::optional<std::string> EnclaveLink::direct(ByteView sealed) {
  try {
    call(Call::kDirect, sealed);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

ByteView EnclaveLink::call(Call call, ByteView input) {
  const CallResult result =
      enclave_.enter(call, {input.data(), input.size(), output_.data(), output_.size()});
  const ByteView output(output_.data(), result.output_size);
  switch (result.outcome) {
    case CallOutcome::kOk:
      return output;
    case CallOutcome::kStopped:
      throw std::runtime_error("stopped: " + std::string(output.text()));
    case CallOutcome::kRefused:
      throw std::runtime_error("the enclave refused: " + std::string(output.text()));
    case CallOutcome::kBadBuffer:
      throw std::runtime_error("the enclave refused a buffer");
    default:
      throw std::runtime_error("the enclave refused a call out of order");
  }
}

}  // namespace stampede
