#include "host/client/kv_client.h"
#include "host/transport/poller.h"

namespace stampede {
namespace {

constexpr Micros kRenewalsPerTtl = 3;
constexpr Micros kRenewAgainUs = 100'000;

struct Keeper {
  KvClient& store;
  kv::LeaseId lease = 0;
  std::function<void(const Error&)> on_end;  // Empty once it has been called.
  Micros held_until = 0;                     // 0 until the first renewal.

  void end(const Error& why) {
    if (on_end) std::exchange(on_end, nullptr)(why);
  }
};

void renew(const std::shared_ptr<Keeper>& keeper);

void renewed(const std::shared_ptr<Keeper>& keeper, Micros sent, Micros ttl_us) {
  const auto post_at = [&](Micros time, Client::Task task) {
    keeper->store.client().post(std::move(task), time - std::min(time, monotonic_us()));
  };
  const Micros until = keeper->held_until = sent + ttl_us;
  post_at(sent + ttl_us / kRenewalsPerTtl, [keeper] { renew(keeper); });
  post_at(until, [keeper, until] {
    if (keeper->held_until != until) return;
    keeper->end({Cause::kUnavailable, Effect::kNone,
                 "the lease may have expired: no renewal came back in time"});
  });
}

void renew(const std::shared_ptr<Keeper>& keeper) {
  if (!keeper->on_end) return;
  const Micros sent = monotonic_us();
  keeper->store.execute(kv::LeaseRenew{keeper->lease}, [keeper, sent](Result<KvReply> reply) {
    if (reply) return renewed(keeper, sent, static_cast<Micros>(reply->ttl_seconds) * 1'000'000);
    if (keeper->held_until == 0 || !may_pass(reply.error())) return keeper->end(reply.error());
    keeper->store.client().post([keeper] { renew(keeper); }, kRenewAgainUs);
  });
}

}  // namespace

void KvClient::keep_alive(kv::LeaseId lease, std::function<void(const Error&)> on_end) {
  renew(std::make_shared<Keeper>(Keeper{*this, lease, std::move(on_end)}));
}

}  // namespace stampede
