#include "host/replica/status_json.h"

#include <unistd.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "host/replica/text.h"

namespace stampede {
namespace {

using nlohmann::json;

uint64_t cpu_us() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000 + time.tv_nsec / 1000;
}

uint64_t rss_bytes() {
  const std::string pages = read_file("/proc/self/statm", 4096);  // "<size> <resident> ..."
  return std::stoull(pages.substr(pages.find(' '))) * sysconf(_SC_PAGESIZE);
}

template <class Point>
json point_json(const Point& point) {
  return {{"slot", point.slot}, {"digest", to_hex(point.digest)}};
}

json counters_json(const Counters& counters) {
  json values;
  for (size_t i = 0; i < kCounterNames.size(); ++i) values[kCounterNames[i]] = counters.values[i];
  return values;
}

json transport_json(const TransportCounters& counters) {
  return {{"packets_received", counters.packets_received},
          {"packets_sent", counters.packets_sent},
          {"packets_dropped", counters.packets_dropped},
          {"runs_received", counters.runs_received},
          {"runs_sent", counters.runs_sent},
          {"receive_calls", counters.receive_calls},
          {"send_calls", counters.send_calls},
          {"work_requests", counters.work_requests},
          {"doorbells", counters.doorbells},
          {"inline_sends", counters.inline_sends},
          {"send_completions", counters.send_completions},
          {"ring_writes", counters.ring_writes},
          {"connections_made", counters.connections_made},
          {"connections_lost", counters.connections_lost},
          {"datagram_resets", counters.datagram_resets}};
}

json disk_json(const DirectoryDisk::Statistics& disk) {
  return {{"syncs", disk.syncs},
          {"sync_us", disk.sync_us},
          {"sync_bounds_us", DirectoryDisk::kSyncBoundsUs},
          {"sync_counts", disk.sync_counts},
          {"bytes_written", disk.bytes_written},
          {"bytes_read", disk.bytes_read},
          {"failures", disk.failures},
          {"last_failure", disk.last_failure}};
}

}  // namespace

std::string outcome_json(const std::optional<std::string>& error) {
  return (error ? json{{"error", *error}} : json{{"ok", true}}).dump();
}

std::string status_json(const ProcessStatus& process) {
  const ReplicaStatus& status = process.replica;
  const bool attesting = status.self.incarnation == Incarnation{};
  const json view{{"round", status.view.round},
                  {"leader", status.view.leader},
                  {"incarnation", status.view.incarnation}};
  std::vector<ReplicaId> members;
  for (const Member& member : status.members) members.push_back(member.id);
  const json all{{"replica", status.self.id},
                 {"incarnation", status.self.incarnation},
                 {"role", attesting ? "attesting" : kRoleNames.at(raw(status.role))},
                 {"serving", status.serving},
                 {"suspicious", status.suspicious},
                 {"rolled_back", status.rolled_back},
                 {"problem", status.problem},
                 {"view", view},
                 {"epoch", status.epoch},
                 {"fast_set", status.fast_set},
                 {"log_start", status.log_start},
                 {"log_end", status.log_end},
                 {"committed", point_json(status.committed)},
                 {"executed", status.executed},
                 {"witness", point_json(status.report.witness)},
                 {"report", to_hex(encode(status.report))},
                 {"report_proof", to_hex(status.report_proof)},
                 {"directive", status.report.directive},
                 {"key_generation", status.key_generation},
                 {"roster", status.voters.now.number},
                 {"voters", status.voters.now.ids},
                 {"next_voters", status.voters.next.value_or(Roster{}).ids},
                 {"members", members},
                 {"stored_snapshot", point_json(status.stored_snapshot)},
                 {"log_bytes", status.log_bytes},
                 {"counters", counters_json(status.counters)},
                 {"transport", transport_json(process.transport)},
                 {"disk", disk_json(process.disk)},
                 {"enclave_steps", process.enclave_steps},
                 {"cpu_us", cpu_us()},
                 {"rss_bytes", rss_bytes()},
                 {"pid", getpid()},
                 {"tee", kEvidenceKindNames[raw(process.tee)]}};
  return all.dump(-1, ' ', true, json::error_handler_t::replace);
}

}  // namespace stampede
