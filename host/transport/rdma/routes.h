// The address handle for each IP address that datagrams go to.
//
// Making one waits for the neighbour, for seconds if it is absent, and a client chooses its own
// reply address. So other threads make them, at a bounded pace. A handle fixes the neighbour's MAC
// address, so one that is in use is made again now and then.
#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <list>
#include <system_error>
#include <unordered_map>

#include "enclave/wire/ids.h"

namespace stampede::rdma {

// `Handle` is a smart pointer, null if the address did not resolve.
template <class Handle>
class Routes {
 public:
  static constexpr size_t kMaxRoutes = 4096;
  static constexpr size_t kMaxResolving = 64;
  static constexpr Micros kRenewUs = 10'000'000;
  static constexpr Micros kRetryUs = 100'000;  // Doubles while an address has never resolved.
  // No working route gives way to another address until it has been unused for so long.
  static constexpr Micros kKeepUs = 60'000'000;
  // What a new address and a renewal use up of the allowance, which grows as time passes. Each is
  // ten times what it can cost the calling thread.
  static constexpr Micros kNewCostUs = 5000;
  static constexpr Micros kRenewalCostUs = 500;
  static constexpr Micros kAllowanceUs = 100'000;

  // The numbers of the send that is about to be queued, and of the last that has completed.
  struct Sends {
    uint64_t next = 0;
    uint64_t completed = 0;
  };

  explicit Routes(std::function<Handle(uint32_t ip)> resolve) : resolve_(std::move(resolve)) {}

  // Null while there is no way to `ip`. The handle lives until send `sends.next` has completed.
  typename Handle::pointer find(uint32_t ip, Sends sends, Micros now) {
    collect(sends);
    auto found = routes_.find(ip);
    if (found == routes_.end()) {
      if (!may_begin(now) || !make_room(sends, now)) return nullptr;
      found = routes_.try_emplace(ip).first;
    }
    Route& route = found->second;
    route.used_at = now;
    if (now >= route.renew_at && !route.resolving && may_begin(now)) begin(ip, route, sends, now);
    if (route.current.handle) route.current.last_send = sends.next;
    return route.current.handle.get();
  }

 private:
  // As a rule the kernel knows the neighbour, and then the first datagram need not be lost.
  static constexpr std::chrono::microseconds kFirstWait{500};

  struct Used {
    Handle handle{nullptr, nullptr};
    uint64_t last_send = 0;
  };
  struct Route {
    Used current;
    Micros used_at = 0;
    Micros renew_at = 0;
    Micros pause = kRetryUs;
    bool resolving = false;
  };

  bool may_begin(Micros now) const {
    return resolving_.size() < kMaxResolving && spent_until_ < now + kAllowanceUs;
  }

  // Addresses that did not resolve go first, so that they push out none that works.
  bool make_room(Sends sends, Micros now) {
    if (routes_.size() < kMaxRoutes) return true;
    const auto worth = [&](const auto& entry) {
      const Route& route = entry.second;
      if (route.resolving || route.current.last_send > sends.completed) return kNever;
      return route.current.handle ? route.used_at + kKeepUs : 0;
    };
    const auto least = std::min_element(
        routes_.begin(), routes_.end(),
        [&](const auto& one, const auto& other) { return worth(one) < worth(other); });
    if (worth(*least) > now) {
      spend(kRenewalCostUs, now);  // The search was not free either.
      return false;
    }
    routes_.erase(least);
    return true;
  }

  void spend(Micros cost, Micros now) { spent_until_ = std::max(spent_until_, now) + cost; }

  void begin(uint32_t ip, Route& route, Sends sends, Micros now) {
    replaced_.remove_if([&](const Used& old) { return old.last_send <= sends.completed; });
    const bool is_new = !route.current.handle;
    spend(is_new ? kNewCostUs : kRenewalCostUs, now);
    try {
      resolving_.emplace_back(ip, std::async(std::launch::async, resolve_, ip));
    } catch (const std::system_error&) {
      return;  // No thread can be had. The next datagram tries again.
    }
    route.resolving = true;
    route.renew_at = now + route.pause;
    route.pause = std::min(2 * route.pause, kRenewUs);
    if (is_new) resolving_.back().second.wait_for(kFirstWait);
    collect(sends);
  }

  void collect(Sends sends) {
    resolving_.remove_if([&](std::pair<uint32_t, std::future<Handle>>& each) {
      if (each.second.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      Route& route = routes_.at(each.first);
      route.resolving = false;
      Used made{each.second.get()};
      if (!made.handle) return true;  // The old one may work again when its host is back.
      route.pause = kRenewUs;
      route.renew_at = route.used_at + kRenewUs;
      std::swap(made, route.current);
      if (made.last_send > sends.completed) replaced_.push_back(std::move(made));
      return true;
    });
  }

  const std::function<Handle(uint32_t)> resolve_;
  std::unordered_map<uint32_t, Route> routes_;
  Micros spent_until_ = 0;
  std::list<Used> replaced_;
  std::list<std::pair<uint32_t, std::future<Handle>>> resolving_;
};

}  // namespace stampede::rdma
