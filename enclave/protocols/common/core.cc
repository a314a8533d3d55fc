#include "enclave/protocols/common/core.h"

#include "enclave/protocols/common/early_ack.h"

namespace stampede {

Core::Core(const ReplicaConfig& config, const Platform& platform, StateMachineFactory factory,
           Observer* observer)
    : config(config),
      factory(std::move(factory)),
      observer(observer),
      index(known.index_of(config.self).value_or(0)),
      shield(this->config, self, known, platform.network, counters,
             platform.random.draw<uint64_t>()),
      service(new_service()) {}

std::shared_ptr<Service> Core::new_service(WithMachine with) {
  auto made = std::make_shared<Service>(
      config.cluster, with == WithMachine::kYes ? factory() : service->shared_machine(), counters);
  made->machine().set_time(now());
  return made;
}

MemberSet Core::fast_followers() const {
  MemberSet members = 0;
  for (const MemberIndex member : Each{known.present()}) {
    if (view.is_fast(known[member].id) && known[member].id != view.number.leader) {
      members |= bit(member);
    }
  }
  return members;
}

void Core::learn(const Standing& other) {
  known.learn(other.table);
  highest_round = std::max(highest_round, other.promised.round);
}

void Core::announce_view() {
  shield.clients().send_to_all_heard_since(now() - std::min(now(), timing.stall()), view_info());
}

Bytes Core::own_record(ClientMessage type, ByteView body) const {
  Record record;
  record.request.type = type;
  record.request.number = RequestNumber{shield.packets_sealed()};
  record.request.body = {body};
  return encode(record);
}

bool Core::has_room(bool leading) const {
  const uint64_t limit = tuning.uncommitted_bytes * (leading ? 1 : 2);
  const Slot done = std::min(commit, service->executed());
  return log.bytes_after(done) + service->sessions().undo_bytes() < limit && disk_keeps_up(leading);
}

bool Core::disk_keeps_up(bool leading) const {
  return journal.backlog_bytes() < tuning.uncommitted_bytes * (leading ? 2 : 4);
}

void Core::append(ByteView record, const Digest& digest, bool confirmed) {
  const bool all_synced = confirmed && synced == log.end();
  log.append(record, digest);
  if (all_synced) synced = log.end();
  const bool writes = Log::writes(record);
  const bool early = writes && acks_early(config.cluster, view, log.end(), self.id);
  journal.appended(writes && !early);
  counters.add(Counter::entries_appended);
  if (early) counters.add(Counter::early_acks);
}

void Core::mark_synced(Slot slot) {
  if (slot <= synced) return;
  STAMPEDE_CHECK(slot <= log.end());
  synced = slot;
  journal.synced_further();
}

void Core::commit_to(Slot slot) {
  slot = std::min(slot, synced);
  while (commit < slot) {
    ++commit;
    if (observer != nullptr)
      observer->committed(log.point(commit), Log::writes(log[commit].record));
  }
  service->commit_to(commit);
}

void Core::note_established() {
  established = view.number;
  if (!view.voters.next) established_roster = view.voters.now.number;
}

Ticket Core::promise(const ViewNumber& number, const Table& table) {
  STAMPEDE_CHECK(number > promised);
  promised = number;
  known.learn(table);
  successor.reset();
  // Rule 8. A leader that runs again keeps its work until it sees the new log.
  if (!leads(number, index)) service->undo_to(commit);
  return journal.promised();
}

void Core::install(const View& next, StartingLog starting) {
  STAMPEDE_CHECK(next.number >= promised);
  std::optional<WriteMark> snapshot_mark;
  if (starting.snapshot) {
    snapshot_mark = starting.snapshot->header().last_write;
    service = starting.snapshot->service();
    service->machine().set_time(now());
    log.reset(starting.keep, *snapshot_mark);
    commit = starting.keep.slot;
  } else {
    STAMPEDE_CHECK(starting.keep.slot >= commit && log.holds(starting.keep));
    service->undo_to(leads(next.number, index) ? starting.keep.slot : commit);
    log.truncate_after(starting.keep.slot);
  }
  for (const auto& [record, digest] : starting.entries) log.append(record, digest);

  promised = next.number;
  view = next;
  known.learn(view.members);
  voting = electorate(view.voters);
  timing.set_peers_needed(voting.quorum().commit() - 1);
  synced = log.end();
  suspicious = false;
  sequencer.use(view.epoch, view.first_sequence - 1);
  shield.expect_epoch(view.epoch);
  counters.add(Counter::views_installed);
  const Ticket ticket = journal.installed(starting.keep, snapshot_mark);
  if (observer != nullptr) unreported_.push_back({ticket, view.number, log.point(log.end())});
}

void Core::report_install() {
  if (own_state_suspicious) return;
  for (; !unreported_.empty() && journal.is_durable(unreported_.front().ticket);
       unreported_.pop_front()) {
    observer->installed(unreported_.front().view, unreported_.front().log);
  }
}

bool Core::execute_to(Slot slot, const std::function<void(Slot, Answer)>& executed) {
  const uint64_t enough = service->work() + Service::kWorkBudget;
  for (size_t i = 0; i < kWorkPerStep && service->executed() < slot && service->work() < enough;
       ++i) {
    service->look_ahead(
        [&](Slot next) { return next <= slot ? std::optional(log[next].record) : std::nullopt; });
    Answer answer = service->execute(log[service->executed() + 1].record);
    service->commit_to(commit);
    if (executed) executed(service->executed(), std::move(answer));
  }
  if (service->executed() >= slot) return true;
  clock.wake_now();
  return false;
}

std::unique_ptr<SnapshotSource> Core::take_snapshot(WithMachine with) {
  service->undo_to(commit);
  clock.wake_now();
  const Slot slot = service->executed();
  return std::make_unique<SnapshotSource>(service, log.point(slot), log[slot].last_write,
                                          tuning.snapshot_chunk_bytes, with);
}

void Core::trim_log(Slot pinned) {
  const Slot done = std::min(service->executed(), commit);
  size_t forgotten = 0;
  for (; log.start() < done; ++forgotten) {
    const uint64_t limit = log.start() == pinned ? tuning.pinned_log_bytes : tuning.log_bytes;
    if (log.bytes_after(log.start()) <= limit) break;
    if (forgotten == 16 * kWorkPerStep) {
      clock.wake_now();
      break;
    }
    log.forget_first();
  }
  if (forgotten > 0) counters.add(Counter::log_truncations);
}

}  // namespace stampede
