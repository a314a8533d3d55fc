// Votes and replies on their way to clients. Each waits until it may leave; a long reply is then
// kept until its client has all of it.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

class Replies {
 public:
  explicit Replies(Core& core) : core_(core) {}

  // For the entry at the end of the log.
  void vote(const Record& record);
  void reply(const Record& record, Answer answer);

  // Forgets the replies that the client is done with, and says how long the next one may be.
  size_t budget_for(const Record& record);
  bool congested() const;

  // True if the client now waits for a slow commit.
  bool on_fetch(const Caller& caller, const Fetch& fetch);

  void step();

 private:
  struct Reply {
    ReturnAddress client;
    RequestNumber number{};
    Slot slot{};
    ReplyHead head;
    Answer answer;
    bool released = false;

    size_t cost() const { return sizeof(Reply) + answer.view().size(); }
  };
  struct Kept {
    std::map<RequestNumber, std::shared_ptr<Reply>> replies;
    size_t bytes = 0;
    Micros used_at = 0;
  };
  struct HeldVote {
    Ticket ticket;
    ReturnAddress client;
    Vote vote;
  };
  struct HeldReply {
    Ticket ticket;
    std::shared_ptr<Reply> reply;
  };

  void keep(const std::shared_ptr<Reply>& reply);
  void forget_unused_since(Micros time);
  void send(const Reply& reply, const ReturnAddress& client, size_t from, size_t to);
  void release();

  Core& core_;
  Fifo<HeldVote> votes_;
  Fifo<HeldReply> held_;
  size_t held_bytes_ = 0;
  std::map<Caller, Kept> kept_;
  size_t kept_bytes_ = 0;
  Micros sweep_at_ = 0;
  std::multimap<Slot, ReturnAddress> awaiting_commit_;
};

}  // namespace stampede
