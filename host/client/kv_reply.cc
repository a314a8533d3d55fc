#include "host/client/kv_reply.h"

namespace stampede {
namespace {

bool copy_out(const kv::Result& result, KvReply& reply) {
  reply = {result.revision, {}, result.count, result.more, result.succeeded};
  reply.resume_key = result.resume_key.text();
  reply.lease = result.lease;
  reply.ttl_seconds = result.ttl;
  reply.remaining_seconds = result.remaining_ttl;
  for (const kv::Result& part : result.results) {
    if (!copy_out(part, reply.replies.emplace_back())) return false;
  }
  return kv::for_each_item(
      result.items, [&](const kv::KeyValue& item) { reply.entries.push_back(to_entry(item)); });
}

}  // namespace

KvEntry to_entry(const kv::KeyValue& item) {
  return {std::string(item.key.text()),
          std::string(item.value.text()),
          item.create_revision,
          item.mod_revision,
          item.version,
          item.lease};
}

Result<KvReply> to_reply(const kv::Result& result, Access access) {
  if (result.error != kv::Error::kNone) return explain(result.error);
  KvReply reply;
  if (!copy_out(result, reply)) return bad_reply(access);
  return reply;
}

Error explain(kv::Error error) {
  Effect effect = Effect::kNone;
  if (error == kv::Error::kResultCompacted) effect = Effect::kApplied;
  if (error == kv::Error::kRegistersFull) effect = Effect::kUndecided;
  return {kv::is_denial(error) ? Cause::kDenied : Cause::kRefused, effect, kv::describe(error),
          static_cast<uint8_t>(error)};
}

Error bad_reply(Access access) {
  return {Cause::kBadReply, access == Access::kWrite ? Effect::kUndecided : Effect::kNone,
          "the reply is not one of the key-value store's"};
}

}  // namespace stampede
