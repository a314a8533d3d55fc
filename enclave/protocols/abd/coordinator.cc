#include "enclave/protocols/abd/coordinator.h"

#include "enclave/wire/governance.h"

namespace stampede::abd {
namespace {

constexpr size_t kMaxRoundBytes = 32 << 20;
// A client names its write's time. It gets no further ahead than this, so it cannot use them up.
constexpr uint64_t kMaxTimeAhead = 1 << 16;
constexpr size_t kBytesPerMicrosecond = 20;  // A slow link, for the time that large values take.

// The same for every copy of a write, and different for all others.
Tag tag_for(const Record& request, ByteView operation) {
  Digest caller{};
  store_be(caller.data(), raw(request.caller.client));
  std::copy(request.caller.session.begin(), request.caller.session.end(),
            &caller[sizeof(ClientId)]);
  Tag tag{{}, request.request.seen.slot};
  std::copy_n(Runtime::digest(caller, operation).begin(), tag.digest.size(), tag.digest.begin());
  return tag;
}

}  // namespace

void Coordinator::on_term() {
  rounds_.clear();
  bytes_ = 0;
  quickest_ = runtime_.others();
}

void Coordinator::on_request(const Record& request) {
  const Request& asked = request.request;
  if (asked.writes()) {
    // Its client had this time from a coordinator that knew its grant. This one is behind, and must
    // not refuse what another may take.
    const ClientId client = request.caller.client;
    if ((is_limited(client) && runtime_.grant_of(client) == nullptr) || asked.seen.slot == Slot{} ||
        asked.seen.slot > holder_.registers().clock() + kMaxTimeAhead) {
      return runtime_.count(Counter::rejected_malformed);
    }
  }
  if (rounds_.size() >= runtime_.tuning().window_slots || bytes_ > kMaxRoundBytes) {
    return runtime_.count(Counter::rejected_overload);
  }
  if (asked.type == ClientMessage::kUploadPiece) {
    const bool kept = uploads_.keep(request, runtime_.now());
    return runtime_.reply(request, kept ? ReplyStatus::kOk : ReplyStatus::kRefused);
  }
  if (asked.type != ClientMessage::kUploadRun) return begin(request, asked.body.bytes.copy());
  const auto runs_it = [&](const auto& open) {
    const Record& other = open.second.request;
    return other.request.number == asked.number && other.caller == request.caller;
  };
  if (std::any_of(rounds_.begin(), rounds_.end(), runs_it)) return;
  const std::optional<Bytes> operation = uploads_.take(request);
  if (!operation) return runtime_.reply(request, ReplyStatus::kUndecided);
  runtime_.count(Counter::uploads_completed);
  begin(request, encode(*operation));
}

void Coordinator::hold(Round& round, Item& item, const Copy& copy) {
  item.tag = copy.tag;
  item.exists = copy.value.has_value();
  item.value_at = round.values.size();
  item.value_bytes = copy.value.value_or(ByteView()).size();
  item.stable = false;
  item.holders = 0;
  if (copy.value) append(round.values, *copy.value);
}

void Coordinator::add_item(Round& round, ByteView operation, const Grant* grant) {
  ByteView value;
  Item& item =
      round.items.emplace_back(parse(operation, round.request.request.writes(), grant, value));
  if (item.kind == Item::Kind::kGet) round.asked.push_back({item.key});
  if (!item.writes()) return;
  const Copy copy{item.key, tag_for(round.request, operation),
                  item.kind == Item::Kind::kPut ? std::optional(value) : std::nullopt};
  if (holder_.registers().has_room_for(copy)) return hold(round, item, copy);
  item = {Item::Kind::kRefused, kv::Error::kRegistersFull};
}

// Its own answer to the query. It takes no further operation once the reply would be long.
void Coordinator::read_own(Round& round) {
  Registers& registers = holder_.registers();
  const std::vector<Register*>& found = registers.find_all(round.asked, true);
  size_t bytes = round.values.size();
  for (const Register* held : found) bytes += held != nullptr ? held->value.size : 0;
  round.values.reserve(std::min(bytes, kReplyBudgetBytes));
  size_t gets = 0;
  for (size_t i = 0; i < round.items.size(); ++i) {
    Item& item = round.items[i];
    if (item.kind != Item::Kind::kGet) continue;
    if (gets > 0 && round.values.size() >= kReplyBudgetBytes) {
      round.asked.resize(gets);
      return round.items.resize(i);
    }
    if (const Register* held = found[gets]) {
      hold(round, item, registers.open(item.key, *held));
      item.stable = held->stable;
      if (!held->stable) round.ticket = std::max(round.ticket, held->ticket);
    }
    round.asked[gets++].tag = item.tag;
  }
}

void Coordinator::begin(const Record& request, Bytes operations) {
  const uint64_t number = ++last_round_;
  Round& round = rounds_[number];
  round.request = request;
  round.request.request.body = {};
  round.operations = std::move(operations);
  round.began_at = runtime_.now();
  round.log_end = runtime_.log().end();
  if (runtime_.suspicious()) round.suspicious = bit(runtime_.self());

  const ClientId client = request.caller.client;
  const Grant* grant = is_limited(client) ? runtime_.grant_of(client) : nullptr;
  round.granted = grant != nullptr || !is_limited(client);
  operations_.clear();
  Reader read(round.operations);
  for (ByteView operation; round.granted && read.remaining() > 0 && read(operation);) {
    operations_.push_back(operation);
  }
  round.items.reserve(operations_.size());
  if (!request.request.writes()) round.asked.reserve(operations_.size());
  for (const ByteView operation : operations_) add_item(round, operation, grant);
  read_own(round);
  round.cost = sizeof round + round.operations.size() + round.values.size() +
               round.items.size() * (sizeof(Item) + sizeof(Held));
  bytes_ += round.cost;

  if (!request.request.writes() || !round.asked.empty()) return send(number, round, quickest_);
  if (!begin_storing(number, round, false)) return;
  bytes_ -= round.cost;
  rounds_.erase(number);
}

void Coordinator::send(uint64_t number, Round& round, MemberSet to) {
  if (round.phase == Round::Phase::kQuerying) {
    runtime_.send_to_each(to, Query{runtime_.term(), number, round.asked});
  } else {
    // Not through the sequencer: queries would overtake it, and need a write-back.
    runtime_.send_to_each(to, Store{runtime_.term(), number, round.copies});
  }
  const Micros wait = std::max(runtime_.timing().retry(), runtime_.tuning().heartbeat_us) +
                      round.values.size() / kBytesPerMicrosecond;
  round.again_at = runtime_.now() + (wait << std::min(round.sendings++, 4U));
}

void Coordinator::take_marks(Round& round, MemberIndex from, const Tags& tags) {
  Reader newer(tags.newer);
  size_t gets = 0;
  for (size_t i = 0; i < round.items.size(); ++i) {
    Item& item = round.items[i];
    // The client sends again the operations that get no result.
    if ((item.kind == Item::Kind::kGet && gets == tags.marks.size()) ||
        (i > 0 && round.values.size() > 2 * kReplyBudgetBytes)) {
      return round.items.resize(i);
    }
    if (item.kind != Item::Kind::kGet) continue;
    const uint8_t mark = tags.marks[gets];
    Copy copy{item.key, round.asked[gets++].tag};
    if ((mark & kIsNewer) != 0 && newer(copy) && copy.tag > item.tag) {
      round.ticket = std::max(round.ticket, holder_.keep(copy));
      hold(round, item, copy);
    }
    if (mark == 0 || copy.tag != item.tag) continue;
    item.holders |= bit(from);
    item.stable = item.stable || (mark & kIsStable) != 0;
  }
}

void Coordinator::on(MemberIndex from, const Tags& tags) {
  const auto found = rounds_.find(tags.round);
  if (found == rounds_.end() || found->second.phase != Round::Phase::kQuerying) return;
  if (!tags.newer.empty() && !runtime_.has_room()) return;
  Round& round = found->second;
  take_marks(round, from, tags);
  round.heard |= bit(from);
  if (tags.suspicious) round.suspicious |= bit(from);
  if (!tags.suspicious) round.suspicious &= ~bit(from);
  round.log_end = std::max(round.log_end, tags.log_end);
  holder_.registers().raise_clock(tags.clock);
  if (runtime_.recalls(round.heard | bit(runtime_.self()), round.suspicious) &&
      advance(tags.round, round)) {
    bytes_ -= round.cost;
    rounds_.erase(found);
  }
}

void Coordinator::on(MemberIndex from, const Stored& stored) {
  const auto found = rounds_.find(stored.round);
  if (found != rounds_.end() && found->second.phase == Round::Phase::kStoring) {
    found->second.heard |= bit(from);
  }
}

bool Coordinator::is_settled(const Item& item) const {
  return item.stable || (!item.writes() && runtime_.commits(item.holders | bit(runtime_.self())));
}

// A read quorum has answered, so its logs reach all that was committed before the request came.
bool Coordinator::end_query(uint64_t number, Round& round) {
  quickest_ = round.heard;
  const Request& request = round.request.request;
  const bool lacks_seen =
      request.seen.slot > round.log_end ||
      (request.seen.slot <= runtime_.committed() && runtime_.log().contradicts(request.seen));
  if (!request.writes() && lacks_seen) {
    runtime_.reply(round.request, ReplyStatus::kRolledBack);
    return true;
  }
  if (!round.granted) {
    // Unless this replica has executed all of that, the client must ask again.
    const bool sure = runtime_.executed() >= round.log_end &&
                      runtime_.grant_of(round.request.caller.client) == nullptr;
    if (sure) runtime_.reply(round.request, ReplyStatus::kDenied);
    return true;
  }
  if (round.operations.empty()) {
    const Slot time = holder_.registers().clock() + 1;
    runtime_.reply(round.request, ReplyStatus::kOk, encode(uint32_t{sizeof time}, time));
    return true;
  }
  const auto settled = [this](const Item& item) { return is_settled(item); };
  if (!std::all_of(round.items.begin(), round.items.end(), settled)) {
    return begin_storing(number, round, false);
  }
  round.phase = Round::Phase::kSettling;
  return advance(number, round);
}

// With `all_unstable` it relies on its own disk for nothing.
bool Coordinator::begin_storing(uint64_t number, Round& round, bool all_unstable) {
  const bool keeps = runtime_.has_room();
  for (const Item& item : round.items) {
    if (item.stable ||
        (!all_unstable && keeps && is_settled(item) && holder_.is_durable(round.ticket)))
      continue;
    const Copy copy{item.key, item.tag,
                    item.exists ? std::optional(round.value_of(item)) : std::nullopt};
    Writer{round.copies}(copy);
    if (!item.writes()) runtime_.count(Counter::write_backs);
  }
  if (round.copies.empty()) return finish(round);
  if (holder_.registers().fault() != nullptr) return true;
  round.ticket = keeps ? round.ticket : Ticket{UINT64_MAX};
  if (keeps) {
    for_each_copy(round.copies, [&](const Copy& copy) {
      round.ticket = std::max(round.ticket, holder_.keep(copy));
    });
  }
  round.phase = Round::Phase::kStoring;
  round.heard = 0;
  round.sendings = 0;
  send(number, round, runtime_.others());
  return false;
}

bool Coordinator::finish(Round& round) {
  Stable stable;
  Bytes results;
  results.reserve(round.values.size() + round.operations.size() + 48 * round.items.size());
  for (const Item& item : round.items) {
    append_result(item, round.value_of(item), holder_.registers(), scratch_, results);
    if (!item.stable) stable.keys.push_back({item.key, item.tag});
  }
  runtime_.reply(round.request, ReplyStatus::kOk, std::move(results));
  holder_.mark_stable(stable.keys);
  const bool stored = round.phase == Round::Phase::kStoring;
  if (stored) runtime_.send_to_each(runtime_.others(), stable);
  const bool writes = round.request.request.writes();
  runtime_.count(writes ? Counter::operations_applied : Counter::operations_queried,
                 round.items.size());
  if (!writes && !stored) runtime_.count(Counter::one_round_reads, round.items.size());
  return true;
}

bool Coordinator::advance(uint64_t number, Round& round) {
  const MemberSet self = bit(runtime_.self());
  if (round.phase == Round::Phase::kQuerying) {
    if (runtime_.recalls(round.heard | self, round.suspicious)) return end_query(number, round);
  } else {
    const bool durable = round.ticket != Ticket{UINT64_MAX} && holder_.is_durable(round.ticket);
    if (round.phase == Round::Phase::kSettling
            ? durable
            : runtime_.commits(round.heard | (durable ? self : 0))) {
      return finish(round);
    }
  }
  if (!runtime_.reached(round.again_at)) return false;
  // Its client has long sent it again.
  if (runtime_.now() > round.began_at + runtime_.timing().stall()) return true;
  if (round.phase == Round::Phase::kSettling) {
    if (begin_storing(number, round, true)) return true;
  } else {
    const bool querying = round.phase == Round::Phase::kQuerying;
    send(number, round, runtime_.others() & (~round.heard | (querying ? round.suspicious : 0)));
  }
  runtime_.wake_at(round.again_at);
  return false;
}

void Coordinator::step() {
  if (runtime_.now() >= uploads_swept_at_ + 2 * runtime_.timing().stall()) {
    uploads_.forget_unused_since(std::exchange(uploads_swept_at_, runtime_.now()));
  }
  for (auto item = rounds_.begin(); item != rounds_.end();) {
    if (advance(item->first, item->second)) {
      bytes_ -= item->second.cost;
      item = rounds_.erase(item);
    } else {
      runtime_.wake_at(item++->second.again_at);
    }
  }
}

}  // namespace stampede::abd
