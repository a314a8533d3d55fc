// A replica's part as the coordinator of its clients' requests. Each is one round, whatever the
// number of its operations.
#pragma once

#include "enclave/protocols/abd/holder.h"
#include "enclave/protocols/abd/operations.h"
#include "enclave/protocols/abd/uploads.h"

namespace stampede::abd {

class Coordinator {
 public:
  Coordinator(Runtime& runtime, Holder& holder) : runtime_(runtime), holder_(holder) {}

  void on_term();
  void on_request(const Record& request);
  void on(MemberIndex from, const Tags& tags);
  void on(MemberIndex from, const Stored& stored);
  void step();

 private:
  struct Round {
    enum class Phase : uint8_t {
      kQuerying,
      kSettling,  // With its own disk, a quorum has all that it read.
      kStoring,
    };

    Record request;  // Without its body.
    Bytes operations;
    std::vector<Item> items;
    Bytes values;
    bool granted = true;

    Phase phase = Phase::kQuerying;
    std::vector<Held> asked;  // One for each get.
    MemberSet heard = 0;      // The others that have answered in this phase.
    MemberSet suspicious = 0;
    Slot log_end{};  // The longest among them.
    Ticket ticket{};
    Bytes copies;  // What it stores.

    Micros began_at = 0;
    Micros again_at = 0;
    uint32_t sendings = 0;
    size_t cost = 0;

    ByteView value_of(const Item& item) const {
      return ByteView(values).sub(item.value_at, item.value_bytes);
    }
  };

  void begin(const Record& request, Bytes operations);
  void add_item(Round& round, ByteView operation, const Grant* grant);
  void read_own(Round& round);
  static void hold(Round& round, Item& item, const Copy& copy);
  void take_marks(Round& round, MemberIndex from, const Tags& tags);
  void send(uint64_t number, Round& round, MemberSet to);
  bool is_settled(const Item& item) const;

  // Each is true if the round has ended.
  bool advance(uint64_t number, Round& round);
  bool end_query(uint64_t number, Round& round);
  bool begin_storing(uint64_t number, Round& round, bool all_unstable);
  bool finish(Round& round);

  Runtime& runtime_;
  Holder& holder_;
  Uploads uploads_;
  Micros uploads_swept_at_ = 0;
  std::map<uint64_t, Round> rounds_;
  size_t bytes_ = 0;
  uint64_t last_round_ = 0;
  MemberSet quickest_ = 0;  // The last read quorum. It is enough for as long as it answers.
  std::vector<ByteView> operations_;
  Bytes scratch_;
};

}  // namespace stampede::abd
