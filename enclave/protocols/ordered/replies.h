// Votes and replies on their way to clients. Each waits until it may leave.
#pragma once

#include "enclave/protocols/common/reply_sender.h"

namespace stampede {

class Replies {
 public:
  explicit Replies(Core& core) : core_(core) {}

  // For the entry at the end of the log.
  void vote(const Record& record);
  void reply(const Record& record, Answer answer);

  size_t budget_for(const Record& record) { return sender_.budget_for(record); }
  bool congested() const;

  // True if the client now waits for a slow commit.
  bool on_fetch(const Caller& caller, const Fetch& fetch);

  void step();

 private:
  struct HeldVote {
    Ticket ticket;
    ReturnAddress client;
    Vote vote;
  };
  struct HeldReply {
    Ticket ticket;
    std::shared_ptr<Reply> reply;
  };

  void release();

  Core& core_;
  ReplySender sender_{core_};
  Fifo<HeldVote> votes_;
  Fifo<HeldReply> held_;
  size_t held_bytes_ = 0;
  std::multimap<Slot, ReturnAddress> awaiting_commit_;
};

}  // namespace stampede
