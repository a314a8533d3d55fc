// The store's answers, in memory of their own.
#pragma once

#include "enclave/wire/kv.h"
#include "host/client/client.h"

namespace stampede {

struct KvEntry {
  std::string key;
  std::string value;
  kv::Revision create_revision = 0;
  kv::Revision mod_revision = 0;
  int64_t version = 0;
  kv::LeaseId lease = 0;
};

struct KvReply {
  kv::Revision revision = 0;     // The store's, after the operation.
  std::vector<KvEntry> entries;  // What a read found, or what `previous` asked for.
  int64_t count = 0;             // Keys in a range before its limit, or keys deleted.
  bool more = false;             // A range's limit left some out.
  bool succeeded = false;        // A transaction's comparisons held.
  std::vector<KvReply> replies;  // One for each operation of the branch that a transaction took.
  std::string resume_key;        // Where a partial delete stopped. Empty if it finished.
  kv::LeaseId lease = 0;
  int64_t ttl_seconds = 0;  // As granted.
  int64_t remaining_seconds = 0;
};

KvEntry to_entry(const kv::KeyValue& item);
// Not for the result of an Events read: see watches.h.
Result<KvReply> to_reply(const kv::Result& result, Access access);

// What the store's refusal means to the user.
Error explain(kv::Error error);
Error bad_reply(Access access);

// The `key` that goes with kv::prefix_end(prefix), for no key is empty.
inline ByteView prefix_begin(ByteView prefix) {
  return prefix.empty() ? ByteView(std::string_view("\0", 1)) : prefix;
}

}  // namespace stampede
