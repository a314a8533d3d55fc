#include "enclave/protocols/common/log_choice.h"

namespace stampede {
namespace {

// Nothing if the promise does not show it.
std::optional<bool> extends(const Promise& promise, const LogPoint& prefix) {
  if (promise.synced.slot == prefix.slot) return promise.synced == prefix;
  if (promise.inspected && promise.inspected->slot == prefix.slot) {
    return *promise.inspected == prefix;
  }
  return std::nullopt;
}

}  // namespace

LogChoice choose_log(const Promises& promises) {
  LogChoice choice;
  for (const auto& promise : promises) {
    if (!promise || promise->installed <= choice.installed) continue;
    choice.installed = promise->installed;
    choice.voters = promise->voters;
  }
  std::vector<std::pair<MemberIndex, const Promise*>> latest;
  for (MemberIndex index = 0; index < promises.size(); ++index) {
    const auto& promise = promises[index];
    if (promise && promise->installed == choice.installed) latest.emplace_back(index, &*promise);
  }

  for (const auto& [index, promise] : latest) {
    if (promise->synced.slot < choice.synced.slot) continue;
    choice.synced = choice.end = promise->synced;
    choice.holder = index;
  }
  for (const auto& [index, promise] : latest) {
    if (promise->end.slot <= choice.end.slot || extends(*promise, choice.synced) != true) continue;
    choice.end = promise->end;
    choice.holder = index;
  }
  for (const auto& [index, promise] : latest) {
    if (promise->end.slot > choice.end.slot && !extends(*promise, choice.synced).has_value()) {
      choice.to_inspect.push_back(index);
    }
  }
  return choice;
}

}  // namespace stampede
