#include "enclave/protocols/abd/holder.h"

namespace stampede::abd {
namespace {

constexpr size_t kMaxWaitingBytes = 16 << 20;
constexpr size_t kPacketsPerPage = 64;

}  // namespace

Ticket Holder::keep(const Copy& copy) {
  const auto [held, is_newer] = registers().merge(copy);
  if (is_newer) {
    scratch_.clear();
    Writer{scratch_}(copy);
    held.ticket = newest_ticket_ = runtime_.persist(scratch_);
    changed_ = true;
  }
  return held.ticket;
}

void Holder::on_term() {
  waiting_.clear();
  waiting_bytes_ = 0;
}

// A write that is under way has as a rule come before the query. Waiting for the disk then spares
// the read its second round.
void Holder::on(MemberIndex from, const Query& query) {
  Waiting reply{from, query.round,
                Tags{query.term, query.round, runtime_.suspicious(), registers().clock(),
                     runtime_.log().end()}};
  Ticket ticket{};
  reply.marks.reserve(query.keys.size());
  const std::vector<Register*>& found = registers().find_all(query.keys, false);
  for (const Held& asked : query.keys) {
    if (reply.newer.size() >= kReplyBudgetBytes) break;
    const Register* held = found[reply.marks.size()];
    uint8_t mark = 0;
    if (held != nullptr && held->tag >= asked.tag) {
      mark = (held->tag == asked.tag ? kIsSame : kIsNewer) | (held->stable ? kIsStable : 0);
      if (!held->stable) ticket = std::max(ticket, held->ticket);
      if (held->tag != asked.tag) Writer{reply.newer}(registers().open(asked.key, *held));
    }
    reply.marks.push_back(mark);
  }
  send_when_durable(ticket, std::move(reply));
}

void Holder::on(MemberIndex from, const Store& store) {
  if (!runtime_.has_room()) return runtime_.count(Counter::rejected_overload);
  Ticket ticket{};
  for_each_copy(store.copies, [&](const Copy& copy) { ticket = std::max(ticket, keep(copy)); });
  send_when_durable(ticket, {from, store.round});
}

void Holder::on(MemberIndex from, const Scan& scan) {
  const Registers::Map& all = registers().all();
  const size_t enough = kPacketsPerPage * runtime_.packet_bytes();
  Bytes newer;
  ByteView until = scan.until;
  auto known = scan.keys.begin();
  for (auto item = all.lower_bound(scan.from.text()); item != all.end(); ++item) {
    const auto& [key, held] = *item;
    if (!scan.until.empty() && key >= scan.until.text()) break;
    if (newer.size() >= enough) {
      until = ByteView(key);
      break;
    }
    while (known != scan.keys.end() && known->key.text() < key) ++known;
    if (known == scan.keys.end() || known->key.text() != key || known->tag < held.tag) {
      Writer{newer}(registers().open(ByteView(key), held));
    }
  }
  if (registers().fault() != nullptr) return;
  runtime_.send(from, Page{scan.term, scan.round, runtime_.suspicious(), until, newer});
}

void Holder::mark_stable(const std::vector<Held>& keys) {
  for (const Held& each : keys) {
    Register* held = registers().find(each.key);
    if (held != nullptr && held->tag == each.tag) held->stable = true;
  }
}

void Holder::send(const Waiting& reply) {
  if (!reply.tags) return runtime_.send(reply.to, Stored{runtime_.term(), reply.round});
  Tags tags = *reply.tags;
  tags.marks = reply.marks;
  tags.newer = reply.newer;
  runtime_.send(reply.to, tags);
}

void Holder::send_when_durable(Ticket ticket, Waiting reply) {
  if (registers().fault() != nullptr) return;
  if (is_durable(ticket)) return send(reply);
  if (waiting_bytes_ > kMaxWaitingBytes) return runtime_.count(Counter::rejected_overload);
  waiting_bytes_ += sizeof reply + reply.marks.size() + reply.newer.size();
  waiting_.emplace(ticket, std::move(reply));
}

void Holder::step() {
  for (; !waiting_.empty() && is_durable(waiting_.begin()->first);
       waiting_.erase(waiting_.begin())) {
    const Waiting& reply = waiting_.begin()->second;
    send(reply);
    waiting_bytes_ -= sizeof reply + reply.marks.size() + reply.newer.size();
  }
}

}  // namespace stampede::abd
