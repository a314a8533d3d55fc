#include "host/client/cli/workload.h"

#include "enclave/wire/kv_pages.h"
#include "host/client/cli/zipfian.h"

namespace stampede {
namespace {

constexpr size_t kValueSpread = 1 << 16;
constexpr uint64_t kMaxScanKeys = 100;
constexpr std::string_view kPastAllKeys = "uses";

// "user" and twelve digits.
std::array<uint8_t, 16> key_name(uint64_t index) {
  std::array<uint8_t, 16> name;
  std::memcpy(name.data(), "user000000000000", name.size());
  for (size_t i = name.size(); index != 0; index /= 10) name[--i] = '0' + index % 10;
  return name;
}

}  // namespace

Workload::Workload(const Mix& mix, uint64_t keys, size_t value_size, uint64_t seed)
    : mix_(mix),
      keys_(keys),
      value_size_(value_size),
      random_(seed),
      noise_(value_size + kValueSpread) {
  for (uint8_t& byte : noise_) byte = static_cast<uint8_t>(random_());
}

Task Workload::next() {
  const Action action = uniform() < mix_.read_share ? mix_.read : mix_.write;
  if (action == Action::kInsert) return {next_insert_++, action};
  const uint8_t scan_keys = action == Action::kScan ? 1 + random_() % kMaxScanKeys : 0;
  return {pick_key(), action, scan_keys};
}

uint64_t Workload::pick_key() {
  if (!mix_.favours_latest) return zipfian::scramble(zipfian::rank(uniform()), keys_);
  for (;;) {
    const uint64_t age = zipfian::rank(uniform());
    if (age < visible_keys_) return visible_keys_ - 1 - age;
  }
}

ByteView Workload::encode(const Task& task, const kv::Result* page) {
  const std::array key = key_name(task.key);
  request_.clear();
  if (task.writes()) {
    const ByteView value(&noise_[random_() % kValueSpread], value_size_);
    kv::append_operation(request_, kv::Put{key, value});
    return request_;
  }
  kv::Range range{key};
  if (task.action == Action::kScan) {
    range.end = ByteView(kPastAllKeys);
    range.limit = task.scan_keys;
    range.skip_count = true;
  }
  kv::append_operation(request_, page == nullptr ? range : kv::next_page(range, *page));
  return request_;
}

}  // namespace stampede
