#include "sim/register_check.h"

#include <map>

#include "enclave/wire/kv.h"

namespace stampede::sim {
namespace {

using Fail = std::function<void(const Call&, const std::string&)>;
using Tag = std::pair<int64_t, uint64_t>;

struct Use {
  const Call* call = nullptr;
  bool writes = false;
  std::optional<Tag> tag;  // If it was answered.
  std::string value;       // That it writes or got. Empty for none.
};

std::map<std::string, std::vector<Use>> uses_by_key(const std::deque<Call>& calls,
                                                    const Fail& fail) {
  std::map<std::string, std::vector<Use>> uses;
  for (const Call& call : calls) {
    kv::Operation operation;
    kv::Result result;
    kv::decode_operation(call.operation.bytes, operation);
    if (call.ok() && !kv::decode_result(call.result, result)) fail(call, "got a malformed result");
    const auto* get = std::get_if<kv::Range>(&operation);
    const auto* put = std::get_if<kv::Put>(&operation);
    const auto* erase = std::get_if<kv::DeleteRange>(&operation);
    const bool served = (get != nullptr && get->end.empty()) || put != nullptr || erase != nullptr;
    if (call.ok() && result.error != (served ? kv::Error::kNone : kv::Error::kRegistersOnly)) {
      fail(call, std::string("got the wrong answer: ") + kv::describe(result.error));
    }
    if (!served || says_not_applied(call.outcome) || (get != nullptr && !call.ok())) continue;

    Use use{&call, get == nullptr};
    if (call.ok()) use.tag = {result.revision, result.hash};
    use.value = put != nullptr ? std::string(put->value.text()) : value_of(call.result);
    const ByteView key = get != nullptr ? get->key : (put != nullptr ? put->key : erase->key);
    uses[std::string(key.text())].push_back(std::move(use));
  }
  return uses;
}

void check_key(const std::vector<Use>& uses, const Fail& fail) {
  for (const Use& use : uses) {
    if (!use.tag) continue;
    bool explained = use.writes || (use.tag == Tag{} && use.value.empty());
    for (const Use& other : uses) {
      explained = explained || (other.writes && other.value == use.value &&
                                other.call->began_at <= use.call->ended_at &&
                                other.tag.value_or(*use.tag) == use.tag);
      if (!other.tag) continue;
      const bool follows = other.call->ended_at < use.call->began_at;
      if (follows && (use.writes ? use.tag <= other.tag : use.tag < other.tag)) {
        fail(*use.call, "is not linearizable: it comes before \"" + other.call->operation.label +
                            "\", which had ended");
      }
      const bool same_value = other.value == use.value;
      if (other.tag == use.tag && !same_value) fail(*use.call, "shares its tag with another value");
      if (other.tag != use.tag && same_value && !use.value.empty()) {
        fail(*use.call, "shows a write that took effect twice");
      }
    }
    if (!explained) fail(*use.call, "got a value that nobody had written");
  }
}

}  // namespace

void check_registers(const std::deque<Call>& calls, const Fail& fail) {
  for (const auto& [key, uses] : uses_by_key(calls, fail)) check_key(uses, fail);
}

}  // namespace stampede::sim
