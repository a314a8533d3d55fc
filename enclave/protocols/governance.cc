#include "enclave/protocols/governance.h"

#include "enclave/grant.h"

namespace stampede {

using governing::Action;
using governing::Error;

struct Governance::Contents {
  struct Parsed {
    ByteView encoded;  // In `grants`.
    Grant grant;
  };

  Bytes memo;
  Bytes grants;
  std::map<ClientId, Parsed> by_client;
};

Governance::Governance() : held_{0, 0, std::make_shared<const Contents>()} {}

void Governance::query(ByteView operation, Bytes& result) const {
  governing::Operation decoded;
  const bool reads = decode(operation, decoded) && decoded.action == Action::kRead;
  answer(reads ? Error::kNone : Error::kMalformed, reads, result);
}

void Governance::apply(ByteView operation, Bytes& result) {
  governing::Operation decoded;
  if (!decode(operation, decoded) ||
      (decoded.action != Action::kClaim && decoded.action != Action::kWrite)) {
    return query(operation, result);
  }
  const bool claims = decoded.action == Action::kClaim;
  Held next = held_;
  const Error error = claims ? claim(decoded, next) : write(decoded.state, next);
  if (error == Error::kNone) undo_.push_back(std::exchange(held_, std::move(next)));
  answer(error, claims && error == Error::kNone, result);
}

Error Governance::claim(const governing::Operation& operation, Held& next) const {
  if (operation.state.era <= operation.held_era) return Error::kMalformed;
  if (operation.held_era != held_.era) return Error::kFenced;
  next.era = operation.state.era;
  return Error::kNone;
}

Error Governance::write(const governing::State& state, Held& next) const {
  if (state.era < held_.era) return Error::kFenced;
  // What an earlier era left came with a backup, from a cluster whose clients are not this one's.
  if (state.era > held_.era) return load(state, next);
  if (state.version <= held_.version) return Error::kStale;
  const Error error = load(state, next);
  if (error != Error::kNone) return error;
  const auto& before = held_.contents->by_client;
  for (const auto& [client, parsed] : next.contents->by_client) {
    const auto found = before.find(client);
    if (found != before.end() && found->second.encoded != parsed.encoded) {
      return Error::kGrantChanged;
    }
  }
  return Error::kNone;
}

Error Governance::load(const governing::State& state, Held& loaded) {
  if (state.memo.size() > governing::kMaxMemoBytes ||
      state.grants.size() > governing::kMaxGrantsBytes) {
    return Error::kTooLarge;
  }
  auto contents = std::make_shared<Contents>(Contents{state.memo.copy(), state.grants.copy()});
  const ByteView all = contents->grants;
  ClientId last{};
  for (Reader read(all); read.remaining() > 0;) {
    const ByteView rest = all.sub(all.size() - read.remaining());
    governing::ClientGrant given;
    if (!read(given) || !is_limited(given.client) || given.client <= last) return Error::kMalformed;
    if (given.permissions.size() > governing::kMaxPermissions) return Error::kTooLarge;
    last = given.client;
    const ByteView encoded = rest.sub(0, rest.size() - read.remaining());
    contents->by_client.emplace(last, Contents::Parsed{encoded, Grant(std::move(given))});
  }
  loaded = {state.era, state.version, std::move(contents)};
  return Error::kNone;
}

governing::State Governance::view() const {
  return {held_.era, held_.version, held_.contents->memo, held_.contents->grants};
}

void Governance::answer(Error error, bool whole, Bytes& result) const {
  const governing::State brief{held_.era, held_.version};
  Writer{result}(governing::Result{error, whole ? view() : brief});
}

const Grant* Governance::grant_of(ClientId client) const {
  const auto found = held_.contents->by_client.find(client);
  return found != held_.contents->by_client.end() ? &found->second.grant : nullptr;
}

void Governance::undo_to(Version version) {
  for (; this->version() > version; undo_.pop_back()) held_ = std::move(undo_.back());
}

void Governance::commit_to(Version version) {
  for (; committed_ < raw(version); ++committed_) undo_.pop_front();
}

bool Governance::restore(ByteView chunk) {
  governing::State state;
  return decode(chunk, state) && load(state, held_) == Error::kNone;
}

}  // namespace stampede
