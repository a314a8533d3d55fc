// Replies that are final as they leave: a protocol answers only from committed state.
#pragma once

#include "enclave/protocols/common/reply_sender.h"

namespace stampede {

class Answers {
 public:
  explicit Answers(Core& core) : core_(core) {}

  // For the entry that has just been executed.
  void to_write(Slot slot, Answer answer) {
    Record record;
    if (!decode(core_.log[slot].record, record) || !record.request.has_client()) return;
    if (lacks(record.request.seen, slot - 1)) answer = {ReplyStatus::kRolledBack};
    give(record, std::move(answer));
  }

  // From a state that holds all that was committed before the read came.
  void to_read(ByteView bytes) {
    Record record;
    if (!decode(bytes, record)) return;
    if (lacks(record.request.seen, core_.service->executed())) {
      return give(record, {ReplyStatus::kRolledBack});
    }
    core_.service->look_at(bytes);
    give(record, core_.service->query(record, sender_.budget_for(record)));
  }

  void give(const Record& record, Answer answer) {
    if (core_.service->machine().fault() != nullptr) return;
    sender_.budget_for(record);
    const Request& request = record.request;
    const Log::Item& item = core_.log[core_.service->executed()];
    ReplyHead head{answer.status, request.attempt, {}, item.digest, item.last_write};
    // The sender and a number of its own tell this reply from all others.
    const ViewNumber from{{}, core_.view.number.round, core_.self.id, core_.self.incarnation};
    const auto reply = std::make_shared<Reply>(Reply{{record.caller, request.reply_address},
                                                     from,
                                                     request.number,
                                                     ++given_,
                                                     std::move(head),
                                                     std::move(answer)});
    sender_.keep_if_long(reply);
    sender_.release(*reply);
  }

  void on_fetch(const Caller& caller, const Fetch& fetch) {
    if (core_.leads(fetch.view, core_.index)) sender_.on_fetch(caller, fetch);
  }
  void step() { sender_.step(); }

 private:
  bool lacks(const WriteMark& seen, Slot through) const {
    return seen.slot > through || core_.log.contradicts(seen);
  }

  Core& core_;
  ReplySender sender_{core_};
  Slot given_{};
};

}  // namespace stampede
