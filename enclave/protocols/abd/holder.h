// A replica's part as one of a quorum: it keeps registers, and answers for them.
#pragma once

#include "enclave/protocols/abd/abd.h"

namespace stampede::abd {

class Holder {
 public:
  explicit Holder(Runtime& runtime) : runtime_(runtime) {}

  Registers& registers() { return static_cast<Registers&>(runtime_.store()); }
  // Merges `copy`. The key's register is on disk once the ticket is durable.
  Ticket keep(const Copy& copy);
  bool is_durable(Ticket ticket) { return runtime_.stored() && runtime_.is_durable(ticket); }
  // Of the last change.
  Ticket newest_ticket() const { return newest_ticket_; }
  // Whether any register has changed since the last call.
  bool take_changed() { return std::exchange(changed_, false); }

  void on_term();
  void on(MemberIndex from, const Query& query);
  void on(MemberIndex from, const Store& store);
  void on(MemberIndex from, const Scan& scan);
  void mark_stable(const std::vector<Held>& keys);
  void step();

 private:
  struct Waiting {
    MemberIndex to = 0;
    uint64_t round = 0;
    std::optional<Tags> tags;  // Or else a Stored. Its bytes are below.
    Bytes marks;
    Bytes newer;
  };

  void send(const Waiting& reply);
  void send_when_durable(Ticket ticket, Waiting reply);

  Runtime& runtime_;
  std::multimap<Ticket, Waiting> waiting_;
  size_t waiting_bytes_ = 0;
  Ticket newest_ticket_{};
  bool changed_ = false;
  Bytes scratch_;
};

}  // namespace stampede::abd
