#include "enclave/boundary/boundary.h"

#include <algorithm>
#include <new>

#include "enclave/boundary/heap_budget.h"
#include "enclave/protocols/catalog.h"

namespace stampede {
namespace {

constexpr Micros kHealthCheckPeriodUs = 100'000;

CallResult answer(CallOutcome outcome, ByteView output, const CallBuffers& buffers) {
  if (!output.empty()) std::memcpy(buffers.output, output.data(), output.size());
  return {outcome, static_cast<uint32_t>(output.size())};
}

}  // namespace

CallResult Boundary::enter(Call call, const CallBuffers& buffers) noexcept {
  if (entered_.exchange(true, std::memory_order_acquire)) return {CallOutcome::kBusy};
  const CallResult result = enter_alone(call, buffers);
  entered_.store(false, std::memory_order_release);
  return result;
}

CallResult Boundary::enter_alone(Call call, const CallBuffers& buffers) {
  const bool good_input = buffers.input_size == 0 || (buffers.input_size <= kMaxCallBytes &&
                                                      is_hosts(buffers.input, buffers.input_size));
  if (!good_input || buffers.output_capacity < kMaxCallBytes ||
      !is_hosts(buffers.output, kMaxCallBytes)) {
    return {CallOutcome::kBadBuffer};
  }
  if (!stop_reason_size_) {
    try {
      output_.clear();
      CallOutcome outcome = dispatch(call, Untrusted(buffers.input, buffers.input_size).copy());
      if (output_.size() > kMaxCallBytes) outcome = refuse("the answer is too large");
      if (!stop_reason_size_) return answer(outcome, output_, buffers);
    } catch (const std::bad_alloc&) {
      stop("the enclave's heap is exhausted");
    }
  }
  return answer(CallOutcome::kStopped, {stop_reason_.data(), *stop_reason_size_}, buffers);
}

CallOutcome Boundary::dispatch(Call call, ByteView input) {
  if (!pump_) return call == Call::kStart ? start(input) : CallOutcome::kOutOfOrder;
  if (!replica_) {
    if (call == Call::kAttest) return attest(input);
    return call == Call::kProvision && opener_ ? provision(input) : CallOutcome::kOutOfOrder;
  }
  if (call == Call::kStep) return step();
  if (call == Call::kStatus) {
    Writer writer(output_);
    const ReplicaStatus status = replica_->status();
    transfer_status(writer, status);
    return CallOutcome::kOk;
  }
  if (call == Call::kDirect) {
    const char* error = replica_->direct(input);
    return error != nullptr ? refuse(error) : CallOutcome::kOk;
  }
  if (call != Call::kSnapshot) return CallOutcome::kOutOfOrder;
  replica_->request_snapshot();
  return CallOutcome::kOk;
}

CallOutcome Boundary::start(ByteView input) {
  StartRequest request;
  if (!decode(input, request) || request.version != kBoundaryVersion) {
    return refuse("the enclave and its host program differ in version");
  }
  auto* rings = reinterpret_cast<uint8_t*>(request.rings);
  if (request.rings % RingMemory::kAlignment != 0 || !is_hosts(rings, Rings::kBytes)) {
    return CallOutcome::kBadBuffer;
  }
  owner_ = request.owner;
  pump_.emplace(Rings(rings));
  return CallOutcome::kOk;
}

CallOutcome Boundary::attest(ByteView input) {
  AttestRequest request;
  if (!decode(input, request)) return refuse("the request for evidence is malformed");
  const ProvisionOpener opener(tee_.draw<Key>(), request.nonce, owner_);
  std::optional<Bytes> evidence = encode(opener.claims());
  std::string why_not;
  if (request.from_hardware) evidence = tee_.hardware_evidence(*evidence, why_not);
  if (!evidence) return refuse(why_not);
  opener_ = opener;
  output_ = encode(AttestAnswer{opener.claims().enclave_key, *evidence});
  return CallOutcome::kOk;
}

CallOutcome Boundary::provision(ByteView input) {
  Provision provision;
  if (const char* error = opener_->open(input, provision)) return refuse(error);
  if (const char* error = config_error(provision.config)) return refuse(error);
  if (const char* error = application_error(provision.config.cluster)) return refuse(error);
  if (const char* error = store_settings_error(provision.store)) return refuse(error);
  if (const auto error = fit_to_heap(provision, tee_.heap_bytes())) return refuse(*error);
  opener_.reset();
  HostMemory& host_memory = *this;
  replica_.emplace(provision.config, Platform{tee_, host_memory, *pump_, *pump_},
                   service_factory(provision.config.cluster, provision.store, host_memory, tee_));
  return CallOutcome::kOk;
}

CallOutcome Boundary::step() {
  const Micros deadline = pump_->step(*replica_);
  if (pump_->broken()) {
    stop("the host corrupted a ring");
  } else if (deadline == kNever || pump_->now() >= next_health_check_) {
    next_health_check_ = pump_->now() + kHealthCheckPeriodUs;
    const ReplicaStatus status = replica_->status();
    if (status.role == Role::kStopped) stop(status.problem);
  }
  Writer{output_}(deadline);
  return CallOutcome::kOk;
}

CallOutcome Boundary::refuse(std::string_view reason) {
  output_ = ByteView(reason).copy();
  return CallOutcome::kRefused;
}

void Boundary::stop(std::string_view reason) noexcept {
  const ByteView kept = ByteView(reason).sub(0, stop_reason_.size());
  std::copy(kept.begin(), kept.end(), stop_reason_.begin());
  stop_reason_size_ = kept.size();
}

uint8_t* Boundary::allocate(size_t size) {
  uint8_t* region = tee_.allocate(size);
  return is_hosts(region, size) ? region : nullptr;
}

bool Boundary::is_hosts(const uint8_t* start, size_t size) const {
  const auto address = reinterpret_cast<uintptr_t>(start);
  return address != 0 && size <= UINTPTR_MAX - address && tee_.is_outside(start, size);
}

}  // namespace stampede
