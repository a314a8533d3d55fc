// The table of answered requests, which makes each write run at most once. It is replicated state:
// only entries that write change it, and the same way on every replica.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <variant>

#include "enclave/config.h"
#include "enclave/wire/client_messages.h"

namespace stampede {

struct Answer {
  ReplyStatus status = ReplyStatus::kOk;
  std::shared_ptr<const Bytes> bytes;  // Null means none.

  ByteView view() const { return bytes ? ByteView(*bytes) : ByteView(); }
};

class SessionTable {
 public:
  // What is kept for one request: its answer, or its piece of an upload.
  struct Kept {
    Answer answer;
    bool is_piece = false;
  };

  explicit SessionTable(const ClusterSettings& cluster) : cluster_(cluster) {}

  // Notes the caller's use of `slot`. Gives the answer if the request must not run now.
  std::optional<Answer> admit(Slot slot, const Record& record);
  // Keeps the outcome of an admitted request. False if a piece finds no room.
  bool keep(const Record& record, Kept kept);
  // Joins and drops the pieces of an upload. False if one is missing.
  bool take_upload(const Caller& caller, const UploadRun& run, Bytes& operation);
  // Forgets the least recent callers, down to the bounds, and says how many.
  size_t evict();

  enum class Version : uint64_t {};
  Version version() const { return Version{committed_ + undo_.size()}; }
  void undo_to(Version version);
  void commit_to(Version version);

  Slot evicted_through() const { return evicted_through_; }
  // One chunk for each caller.
  std::vector<Bytes> snapshot() const;
  void start_restore(Slot evicted_through) { evicted_through_ = evicted_through; }
  bool restore(ByteView chunk);

 private:
  struct Session {
    Slot last_used{};
    // evicted_through_ when this record was made. A request first sent before that slot was
    // committed may have run under an earlier record of the same caller.
    Slot knows_from{};
    RequestNumber floor{};
    uint64_t answer_bytes = 0;
    uint64_t piece_bytes = 0;
  };
  using KeptKey = std::pair<Caller, RequestNumber>;
  // Each holds the value before a change.
  using SessionChange = std::pair<Caller, std::optional<Session>>;
  using KeptChange = std::pair<KeptKey, std::optional<Kept>>;
  using Change = std::variant<SessionChange, KeptChange, Slot>;

  static uint64_t cost(const Kept& kept);
  static uint64_t& account(Session& session, const Kept& kept);
  std::optional<Session> exchange(const Caller& caller, const std::optional<Session>& session);
  void set_session(const Caller& caller, const std::optional<Session>& session);
  void drop_kept(const Caller& caller, Session& session, RequestNumber from, RequestNumber to);

  const ClusterSettings& cluster_;
  std::map<Caller, Session> sessions_;
  std::map<KeptKey, Kept> kept_;
  Slot evicted_through_{};  // The last use by any caller that was forgotten.

  // Derived from sessions_.
  std::map<Slot, Caller> by_last_use_;
  uint64_t bytes_ = 0;

  std::deque<Change> undo_;
  uint64_t committed_ = 0;
};

}  // namespace stampede
