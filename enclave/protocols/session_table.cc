#include "enclave/protocols/session_table.h"

namespace stampede {
namespace {

constexpr RequestNumber kLastRequest{UINT64_MAX};
// Logical, so that every replica counts alike.
constexpr uint64_t kBytesPerRequest = 160;

enum class Chunk : uint8_t { kCaller, kEvictions };

struct StoredRequest {
  RequestNumber number{};
  bool is_piece = false;
  ReplyStatus status = ReplyStatus::kOk;
  ByteView bytes;
  STAMPEDE_FIELDS(number, is_piece, status, bytes)
};

}  // namespace

uint64_t SessionTable::cost(const Kept& kept) {
  return kBytesPerRequest + kept.answer.view().size();
}

uint64_t SessionTable::cost(const Change& change) {
  const auto* kept = std::get_if<KeptChange>(&change);
  return kept != nullptr && kept->second ? cost(*kept->second) : 0;
}

Slot SessionTable::evicted_through(ClientId client) const {
  const auto found = evicted_through_.find(client);
  return found != evicted_through_.end() ? found->second : Slot{};
}

uint64_t& SessionTable::account(Session& session, const Kept& kept) {
  return kept.is_piece ? session.piece_bytes : session.answer_bytes;
}

std::optional<SessionTable::Session> SessionTable::exchange(const Caller& caller,
                                                            const std::optional<Session>& session) {
  std::optional<Session> before;
  Share& share = shares_[caller.client];
  bytes_ -= share.bytes;
  const auto found = sessions_.find(caller);
  decltype(share.by_last_use)::node_type place;  // Moved, to spare an allocation for each request.
  if (found != sessions_.end()) {
    before = found->second;
    place = share.by_last_use.extract(before->last_used);
    share.bytes -= before->answer_bytes + before->piece_bytes;
  }
  if (!session) {
    sessions_.erase(caller);
  } else if (before) {
    found->second = *session;
    place.key() = session->last_used;
    share.by_last_use.insert(share.by_last_use.end(), std::move(place));
  } else {
    sessions_.emplace(caller, *session);
    share.by_last_use.emplace(session->last_used, caller);
  }
  if (session) share.bytes += session->answer_bytes + session->piece_bytes;
  bytes_ += share.bytes;
  if (share.by_last_use.empty()) shares_.erase(caller.client);
  return before;
}

void SessionTable::set_session(const Caller& caller, const std::optional<Session>& session) {
  undo_.push_back(SessionChange{caller, exchange(caller, session)});
}

void SessionTable::drop_kept(const Caller& caller, Session& session, RequestNumber from,
                             RequestNumber to) {
  auto item = kept_.lower_bound({caller, from});
  while (item != kept_.end() && item->first.caller == caller && item->first.number < to) {
    account(session, item->second) -= cost(item->second);
    undo_bytes_ += cost(item->second);
    undo_.push_back(KeptChange{item->first, std::move(item->second)});
    item = kept_.erase(item);
  }
}

std::optional<Answer> SessionTable::admit(Slot slot, const Record& record) {
  const Request& request = record.request;
  if (request.seen.slot >= slot) return Answer{ReplyStatus::kRolledBack};
  // No honest client sends this, so nobody needs to be told more than "undecided".
  if (request.number < request.floor || request.number == kLastRequest ||
      raw(request.number) - raw(request.floor) >= kMaxOpenRequests) {
    return Answer{ReplyStatus::kUndecided};
  }
  const auto found = sessions_.find(record.caller);
  Session session = found != sessions_.end() ? found->second
                                             : Session{slot, evicted_through(record.caller.client)};
  if (request.number < session.floor) return Answer{ReplyStatus::kUndecided};
  const auto kept = kept_.find({record.caller, request.number});
  if (kept != kept_.end()) return kept->second.is_piece ? Answer{} : kept->second.answer;
  if (request.seen.slot < session.knows_from) return Answer{ReplyStatus::kUndecided};

  session.last_used = slot;
  session.floor = std::max(session.floor, request.floor);
  drop_kept(record.caller, session, RequestNumber{}, session.floor);
  set_session(record.caller, session);
  return std::nullopt;
}

bool SessionTable::keep(const Record& record, Kept kept) {
  Session session = sessions_.at(record.caller);
  const bool refused = kept.is_piece && session.piece_bytes + cost(kept) > kMaxOpenUploadBytes;
  if (refused) {
    kept = {{ReplyStatus::kRefused}};
  } else if (!kept.is_piece && session.answer_bytes + cost(kept) > cluster_.max_session_bytes / 2) {
    // It has run, and only a retry would need the result.
    kept = {{ReplyStatus::kUndecided}};
  }
  account(session, kept) += cost(kept);
  const KeptKey key{record.caller, record.request.number};
  kept_.emplace(key, std::move(kept));
  undo_.push_back(KeptChange{key, std::nullopt});
  set_session(record.caller, session);
  return !refused;
}

bool SessionTable::take_upload(const Caller& caller, const UploadRun& run, Bytes& operations) {
  const auto first = kept_.find({caller, run.first});
  auto end = first;
  RequestNumber number = run.first;
  size_t size = 0;
  for (uint32_t i = 0; i < run.pieces; ++i, ++end, number = RequestNumber{raw(number) + 1}) {
    if (end == kept_.end() || end->first.caller != caller || end->first.number != number ||
        !end->second.is_piece) {
      return false;
    }
    size += end->second.answer.view().size();
    if (size > kMaxOperationBytes) return false;
  }
  Writer(operations).varint(size);
  operations.reserve(operations.size() + size);
  for (auto piece = first; piece != end; ++piece) append(operations, piece->second.answer.view());
  Session session = sessions_.at(caller);
  drop_kept(caller, session, run.first, number);
  set_session(caller, session);
  return true;
}

std::optional<Caller> SessionTable::victim(const Caller& writer) const {
  const bool too_many = sessions_.size() > cluster_.max_sessions;
  if (sessions_.size() == 1 || (!too_many && bytes_ <= cluster_.max_session_bytes))
    return std::nullopt;
  std::optional<Caller> oldest;
  std::pair<uint64_t, uint64_t> worst;
  for (const auto& [client, share] : shares_) {
    const auto& [last_used, caller] = *share.by_last_use.begin();
    const std::pair<uint64_t, uint64_t> rank{too_many ? share.by_last_use.size() : share.bytes,
                                             ~raw(last_used)};
    // The writer pays for answers that it hoards. An upload is bounded, and must be able to finish.
    const bool exempt = caller == writer && (too_many || sessions_.at(caller).piece_bytes >=
                                                             sessions_.at(caller).answer_bytes);
    if (rank <= worst || exempt) continue;
    worst = rank;
    oldest = caller;
  }
  return oldest;
}

size_t SessionTable::evict(const Caller& writer) {
  size_t evicted = 0;
  while (const auto chosen = victim(writer)) {
    const Caller& caller = *chosen;
    Session session = sessions_.at(caller);
    undo_.push_back(EvictionChange{caller.client, evicted_through(caller.client)});
    evicted_through_[caller.client] = session.last_used;
    drop_kept(caller, session, RequestNumber{}, kLastRequest);
    set_session(caller, std::nullopt);
    ++evicted;
  }
  return evicted;
}

void SessionTable::undo_to(Version version) {
  for (; this->version() > version; undo_.pop_back()) {
    Change& change = undo_.back();
    undo_bytes_ -= cost(change);
    if (const auto* session = std::get_if<SessionChange>(&change)) {
      exchange(session->first, session->second);
    } else if (auto* kept = std::get_if<KeptChange>(&change)) {
      if (kept->second) {
        kept_.emplace(kept->first, std::move(*kept->second));
      } else {
        kept_.erase(kept->first);
      }
    } else if (const auto* eviction = std::get_if<EvictionChange>(&change)) {
      evicted_through_[eviction->first] = eviction->second;
      if (eviction->second == Slot{}) evicted_through_.erase(eviction->first);
    }
  }
}

void SessionTable::commit_to(Version version) {
  for (; committed_ < raw(version); ++committed_, undo_.pop_front()) {
    undo_bytes_ -= cost(undo_.front());
  }
}

std::vector<Bytes> SessionTable::snapshot() const {
  std::vector<Bytes> chunks;
  for (const auto& [client, slot] : evicted_through_) {
    chunks.push_back(encode(Chunk::kEvictions, client, slot));
  }
  auto item = kept_.begin();
  for (const auto& [caller, session] : sessions_) {
    Writer write(chunks.emplace_back());
    write(Chunk::kCaller, caller, session.last_used, session.knows_from, session.floor);
    for (; item != kept_.end() && item->first.caller == caller; ++item) {
      const Kept& kept = item->second;
      write(
          StoredRequest{item->first.number, kept.is_piece, kept.answer.status, kept.answer.view()});
    }
  }
  return chunks;
}

bool SessionTable::restore(ByteView chunk) {
  Reader read(chunk);
  Chunk type{};
  Caller caller;
  Session session;
  if (read(type) && type == Chunk::kEvictions) {
    Slot slot{};
    return read(caller.client, slot) && read.finished() &&
           evicted_through_.emplace(caller.client, slot).second;
  }
  if (type != Chunk::kCaller ||
      !read(caller, session.last_used, session.knows_from, session.floor)) {
    return false;
  }
  const auto share = shares_.find(caller.client);
  if (sessions_.count(caller) != 0 ||
      (share != shares_.end() && share->second.by_last_use.count(session.last_used) != 0)) {
    return false;
  }
  while (read.remaining() > 0) {
    StoredRequest stored;
    if (!read(stored)) return false;
    const Kept kept{{stored.status, std::make_shared<const Bytes>(stored.bytes.copy())},
                    stored.is_piece};
    if (!kept_.emplace(KeptKey{caller, stored.number}, kept).second) return false;
    account(session, kept) += cost(kept);
  }
  exchange(caller, session);
  return true;
}

}  // namespace stampede
