// Sends replies in pieces. A long one is kept until its client has fetched all of it.
#pragma once

#include "enclave/protocols/common/core.h"

namespace stampede {

struct Reply {
  ReturnAddress client;
  ViewNumber view;
  RequestNumber number{};
  Slot slot{};  // With the view and the sender, it tells this reply from all others.
  ReplyHead head;
  Answer answer;
  bool released = false;

  size_t cost() const { return sizeof(Reply) + answer.view().size(); }
};

class ReplySender {
 public:
  explicit ReplySender(Core& core) : core_(core) {}

  // Forgets the replies that the client is done with, and says how long the next one may be.
  size_t budget_for(const Record& record);
  void keep_if_long(const std::shared_ptr<Reply>& reply);
  // Sends what leaves unasked. From now on the rest can be fetched.
  void release(Reply& reply);
  void on_fetch(const Caller& caller, const Fetch& fetch);

  void step();

 private:
  struct Kept {
    std::map<RequestNumber, std::shared_ptr<Reply>> replies;
    size_t bytes = 0;
    Micros used_at = 0;
  };

  void forget_unused_since(Micros time);
  void send(const Reply& reply, const ReturnAddress& client, size_t from, size_t to);

  Core& core_;
  std::map<Caller, Kept> kept_;
  size_t kept_bytes_ = 0;
  Micros sweep_at_ = 0;
};

}  // namespace stampede
