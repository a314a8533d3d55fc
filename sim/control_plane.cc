#include "sim/control_plane.h"

#include <utility>

#include "enclave/protocols/quorum.h"
#include "enclave/shield/generations.h"

namespace stampede::sim {

ControlPlane::ControlPlane(Scheduler& scheduler, const Plan& plan)
    : scheduler_(scheduler), plan_(plan), vault_(scheduler.rng.draw<Key>()) {
  now_.keys = vault_.generations();
  now_.sending = now_.keys.back().generation;
  now_.roster = {RosterNumber{1}, {}, plan.max_crashed, plan.max_rolled_back};
  while (now_.members.size() < plan.replicas()) now_.roster.ids.push_back(enrol_newcomer());
  in_play_ = {now_.roster};
}

Directive ControlPlane::directive(ReplicaId id) {
  Directive directive = now_;
  directive.disk = vault_.disk(id, now_.sending);
  for (ClientId client{}; client <= kLastClient; client = ClientId{raw(client) + 1}) {
    if (revoked_.count(client) == 0)
      directive.clients.push_back(vault_.entry(client, now_.sending));
  }
  for (const Member& member : now_.members) directive.addresses.push_back({member.id});
  return directive;
}

Bytes ControlPlane::directive_for(const Member& member) {
  return seal_directive(vault_.control(member), directive(member.id));
}

ReplicaConfig ControlPlane::provision(ReplicaId id) {
  Member& member = *std::find_if(now_.members.begin(), now_.members.end(),
                                 [id](const Member& each) { return each.id == id; });
  Enrolled& enrolled = replicas_.at(id);
  std::optional<WriteMark> first_view;
  if (std::exchange(enrolled.started, true)) {
    member.incarnation = Incarnation{raw(member.incarnation) + 1};
  } else if (now_.roster.number == RosterNumber{1} && now_.roster.has(id)) {
    first_view.emplace();
  }
  ReplicaConfig config{plan_.cluster, id,          vault_.control(member),
                       directive(id), {},          first_view,
                       witnessed_,    plan_.tuning};
  for (const TrafficKeys& keys : vault_.generations()) {
    if (keys.generation >= enrolled.oldest_disk_key && keys.generation < now_.sending) {
      config.old_disk_keys.push_back(vault_.disk(id, keys.generation));
    }
  }
  if (const char* error = config_error(config)) throw std::invalid_argument(error);
  return config;
}

void ControlPlane::issue_epoch(Sequencer& sequencer) {
  scheduler_.tally.add(Event::epochs_issued);
  wants_new_epoch_ = false;
  epoch_ = Epoch{raw(epoch_) + 1};
  sequencer.program(epoch_, stamp_key(now_.keys.back(), plan_.cluster.group, epoch_), now_.members);
}

void ControlPlane::record(const ReplicaStatus& status) {
  const auto& report = status.report;
  if (status.report_proof != report_proof(vault_.control(status.self), report)) {
    return scheduler_.unsafe("a replica's report has a wrong proof");
  }
  if (report.witness.slot > witnessed_.slot) witnessed_ = report.witness;
  established_ = std::max(established_, report.roster);
  Enrolled& enrolled = replicas_.at(status.self.id);
  enrolled.serial = std::max(enrolled.serial, report.directive);
  // A clone that no view has named says nothing of what the serving quorum has.
  if (report.roster != RosterNumber{})
    enrolled.serial_in_view = std::max(enrolled.serial_in_view, report.directive);
  enrolled.oldest_disk_key = std::max(enrolled.oldest_disk_key, report.oldest_disk_key);
}

void ControlPlane::revoke(ClientId client) {
  revoked_.insert(client);
  ++now_.serial;
  rotate_keys();
}

void ControlPlane::wish_for_leader(ReplicaId id) {
  now_.leader = id;
  ++now_.serial;
}

void ControlPlane::line_up(const std::set<ReplicaId>& fit) {
  std::vector<ReplicaId> ids;
  for (const std::vector<ReplicaId>* order : {&now_.lineup, &now_.roster.ids}) {
    for (const ReplicaId id : *order) {
      if (fit.count(id) != 0 && std::count(ids.begin(), ids.end(), id) == 0) ids.push_back(id);
    }
  }
  if (ids.size() >= Quorum(now_.roster, plan_.cluster.durability).commit()) now_.lineup = ids;
}

ReplicaId ControlPlane::enrol_newcomer() {
  const ReplicaId id{plan_.first_id + static_cast<uint32_t>(replicas_.size()) * plan_.id_step};
  replicas_[id];
  now_.members.push_back({{}, id, Incarnation{1}});
  now_.last_replica = id;
  ++now_.serial;
  wants_new_epoch_ = true;
  return id;
}

void ControlPlane::aim_for(std::vector<ReplicaId> ids, uint8_t max_crashed,
                           uint8_t max_rolled_back) {
  std::sort(ids.begin(), ids.end());
  now_.target = {RosterNumber{raw(in_play_.back().number) + 1}, std::move(ids), max_crashed,
                 max_rolled_back};
  in_play_.push_back(*now_.target);
  ++now_.serial;
}

bool ControlPlane::quorums_have_directive() const {
  return std::all_of(in_play_.begin(), in_play_.end(), [this](const Roster& roster) {
    const auto has_it = [this](ReplicaId id) {
      return replicas_.at(id).serial_in_view == now_.serial;
    };
    return static_cast<size_t>(std::count_if(roster.ids.begin(), roster.ids.end(), has_it)) >=
           Quorum(roster, plan_.cluster.durability).commit();
  });
}

void ControlPlane::finish_change_of_members() {
  scheduler_.note("control plane", "records roster " + std::to_string(raw(established_)));
  now_.roster = in_play_.back();
  now_.target.reset();
  in_play_ = {now_.roster};
  const auto left =
      std::remove_if(now_.members.begin(), now_.members.end(),
                     [this](const Member& each) { return !now_.roster.has(each.id); });
  if (left != now_.members.end()) rotate_keys();
  now_.members.erase(left, now_.members.end());
  ++now_.serial;
}

void ControlPlane::advance(bool patient) {
  if (now_.target && established_ == now_.target->number) return finish_change_of_members();
  if (now_.keys.size() == 1) {
    if (!std::exchange(rotation_wanted_, false)) return;
    now_.keys.push_back(vault_.add_generation(Epoch{raw(epoch_) + 1}, 1));
  } else if (patient || !quorums_have_directive()) {
    return;
  } else if (now_.sending != now_.keys.back().generation) {
    now_.sending = now_.keys.back().generation;
    wants_new_epoch_ = true;
  } else {
    now_.keys.erase(now_.keys.begin());
    scheduler_.tally.add(Event::keys_retired);
  }
  now_.leader.reset();
  ++now_.serial;
}

}  // namespace stampede::sim
