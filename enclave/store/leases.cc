#include "enclave/store/leases.h"

namespace stampede::store {
namespace {

constexpr Micros kSecond = 1'000'000;

}  // namespace

const Lease* Leases::find(kv::LeaseId id) const {
  const auto found = table_.find(static_cast<uint64_t>(id));
  return found == table_.end() ? nullptr : &found->second;
}

const Lease* Leases::find(const Expiry& expiry) const {
  const Lease* lease = find(expiry.id);
  return lease != nullptr && lease->renewal == expiry.renewal ? lease : nullptr;
}

void Leases::list(ClientId owner, kv::LeaseId from,
                  const std::function<bool(kv::LeaseId)>& visit) const {
  const auto first = static_cast<uint64_t>(from);
  if (owner == kNoOwner) {
    auto next = table_.lower_bound(first);
    while (next != table_.end() && visit(static_cast<kv::LeaseId>(next->first))) ++next;
    return;
  }
  auto next = owned_.lower_bound({owner, first});
  while (next != owned_.end() && next->first == owner &&
         visit(static_cast<kv::LeaseId>(next->second)))
    ++next;
}

void Leases::start(kv::LeaseId id, int64_t ttl, uint64_t renewal, ClientId owner) {
  const Micros deadline = elapsed_ + static_cast<Micros>(ttl) * kSecond;
  undo_.push_back({id, replace(id, Lease{ttl, renewal, owner, deadline})});
}

void Leases::remove(kv::LeaseId id) { undo_.push_back({id, replace(id, std::nullopt)}); }

void Leases::roll_back(size_t changes) {
  for (; changes > 0; --changes, undo_.pop_back()) {
    Undo& undo = undo_.back();
    const Lease* undone = find(undo.id);
    if (undo.before && undone != nullptr) {
      undo.before->deadline = std::max(undo.before->deadline, undone->deadline);
    }
    replace(undo.id, undo.before);
  }
}

void Leases::keep_undo_for(size_t changes) {
  while (undo_.size() > changes) undo_.pop_front();
}

void Leases::set_time(Micros now) {
  if (!origin_) origin_ = now;
  if (now > *origin_) elapsed_ = std::max(elapsed_, now - *origin_);
}

int64_t Leases::seconds_left(const Lease& lease) const {
  return is_due(lease) ? 0 : static_cast<int64_t>((lease.deadline - elapsed_) / kSecond);
}

Micros Leases::due(size_t skip, size_t limit, std::vector<Bytes>& expiries) const {
  if (!origin_ || deadlines_.empty()) return kNever;
  size_t passed = 0;
  for (const auto& [deadline, id] : deadlines_) {
    if (deadline > elapsed_ || passed == skip + limit) break;
    if (passed++ >= skip) expiries.push_back(encode(Expiry{id, find(id)->renewal}));
  }
  return *origin_ + deadlines_.begin()->first;
}

std::optional<Lease> Leases::replace(kv::LeaseId id, const std::optional<Lease>& lease) {
  std::optional<Lease> before;
  if (const auto found = table_.find(static_cast<uint64_t>(id)); found != table_.end()) {
    before = found->second;
    deadlines_.erase({before->deadline, id});
    if (before->owner != kNoOwner) owned_.erase({before->owner, found->first});
    table_.erase(found);
  }
  if (lease) {
    table_.emplace(static_cast<uint64_t>(id), *lease);
    deadlines_.emplace(lease->deadline, id);
    if (lease->owner != kNoOwner) owned_.emplace(lease->owner, static_cast<uint64_t>(id));
  }
  return before;
}

}  // namespace stampede::store
