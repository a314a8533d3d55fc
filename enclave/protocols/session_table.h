// The table of answered requests, which makes each write run at most once. It is replicated state:
// only entries that write change it, and the same way on every replica.
#pragma once

#include <map>
#include <memory>
#include <variant>

#include "enclave/config.h"
#include "enclave/fifo.h"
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
  // Joins the pieces of an upload into a list of one operation, and drops them. False if one is
  // missing.
  bool take_upload(const Caller& caller, const UploadRun& run, Bytes& operations);
  // After a request of `writer`: forgets callers down to the bounds, and says how many. The client
  // that holds the largest share loses its least recent process, so one client cannot push out
  // another's.
  size_t evict(const Caller& writer);

  enum class Version : uint64_t {};
  Version version() const { return Version{committed_ + undo_.size()}; }
  void undo_to(Version version);
  void commit_to(Version version);

  // Of answers and pieces that only undo still holds.
  uint64_t undo_bytes() const { return undo_bytes_; }

  // One chunk for each caller, and one for each client that has had a caller forgotten.
  std::vector<Bytes> snapshot() const;
  bool restore(ByteView chunk);

 private:
  struct Session {
    Slot last_used{};
    // Its client's evicted_through_ when this record was made. A request first sent before that
    // slot was committed may have run under an earlier record of the same caller.
    Slot knows_from{};
    RequestNumber floor{};
    uint64_t answer_bytes = 0;
    uint64_t piece_bytes = 0;
  };
  struct KeptKey {
    Caller caller;
    RequestNumber number{};

    bool operator<(const KeptKey& other) const {
      return std::pair(caller.rank(), number) < std::pair(other.caller.rank(), other.number);
    }
  };
  // Each holds the value before a change.
  using SessionChange = std::pair<Caller, std::optional<Session>>;
  using KeptChange = std::pair<KeptKey, std::optional<Kept>>;
  using EvictionChange = std::pair<ClientId, Slot>;
  using Change = std::variant<SessionChange, KeptChange, EvictionChange>;

  struct Share {
    std::map<Slot, Caller> by_last_use;
    uint64_t bytes = 0;
  };

  static uint64_t cost(const Kept& kept);
  static uint64_t& account(Session& session, const Kept& kept);
  static uint64_t cost(const Change& change);
  Slot evicted_through(ClientId client) const;
  std::optional<Caller> victim(const Caller& writer) const;
  std::optional<Session> exchange(const Caller& caller, const std::optional<Session>& session);
  void set_session(const Caller& caller, const std::optional<Session>& session);
  void drop_kept(const Caller& caller, Session& session, RequestNumber from, RequestNumber to);

  const ClusterSettings& cluster_;
  std::map<Caller, Session> sessions_;
  std::map<KeptKey, Kept> kept_;
  // The last use by any forgotten caller of each client.
  std::map<ClientId, Slot> evicted_through_;

  // Derived from sessions_.
  std::map<ClientId, Share> shares_;
  uint64_t bytes_ = 0;

  Fifo<Change> undo_;
  uint64_t committed_ = 0;
  uint64_t undo_bytes_ = 0;
};

}  // namespace stampede
