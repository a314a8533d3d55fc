#include "enclave/protocols/abd/operations.h"

#include "enclave/store/check.h"
#include "enclave/store/permit.h"

namespace stampede::abd {
namespace {

bool names_one_present_key(const kv::Range& range) {
  return range.end.empty() && range.revision <= 0 && range.pin == 0 && !range.hash_only &&
         range.min_mod == 0 && range.max_mod == 0 && range.min_create == 0 && range.max_create == 0;
}

}  // namespace

Item parse(ByteView operation, bool may_write, const Grant* grant, ByteView& value) {
  using Kind = Item::Kind;
  kv::Operation decoded;
  kv::Error error = operation.size() > kMaxOperationBytes
                        ? kv::Error::kMalformed
                        : kv::decode_operation(operation, decoded);
  if (error == kv::Error::kNone) error = store::check(decoded);
  if (error != kv::Error::kNone) return {Kind::kRefused, error};
  if (!may_write && !kv::is_read_only(decoded)) return {Kind::kRefused, kv::Error::kNotReadOnly};
  if (grant != nullptr && !store::permits(*grant, decoded)) {
    return {Kind::kRefused, kv::Error::kPermissionDenied};
  }

  const auto* range = std::get_if<kv::Range>(&decoded);
  const auto* put = std::get_if<kv::Put>(&decoded);
  const auto* erase = std::get_if<kv::DeleteRange>(&decoded);
  Item item{Kind::kRefused, kv::Error::kRegistersOnly};
  if (range != nullptr && names_one_present_key(*range)) {
    item = {Kind::kGet, {}, range->keys_only, range->count_only, range->key};
  } else if (put != nullptr && !put->previous && !put->ignore_value && !put->ignore_lease &&
             put->lease == 0) {
    item = {Kind::kPut, {}, false, false, put->key};
    value = put->value;
  } else if (erase != nullptr && erase->end.empty() && !erase->previous) {
    item = {Kind::kDelete, {}, false, false, erase->key};
  } else if (std::holds_alternative<kv::Status>(decoded)) {
    // As in the store, a limited client is not told how much there is.
    item = {Kind::kStatus, {}, grant != nullptr};
  }
  // A delete leaves its key behind, as a put does.
  return item.key.size() > kv::kMaxKeyBytes ? Item{Kind::kRefused, kv::Error::kKeyTooLarge} : item;
}

void append_result(const Item& item, ByteView value, const Registers& registers, Bytes& scratch,
                   Bytes& results) {
  const auto time = static_cast<kv::Revision>(item.tag.slot);
  kv::Result result{item.error, time};
  result.hash = load_be<uint64_t>(item.tag.digest.data());
  if (item.kind == Item::Kind::kGet && item.exists) {
    scratch.clear();
    kv::SparseWriter(scratch).put(
        kv::KeyValue{item.key, time, time, 1, item.keys_only ? ByteView() : value});
    if (!item.count_only) result.items = scratch;
    result.count = 1;
  } else if (item.kind == Item::Kind::kDelete) {
    result.count = 1;
  } else if (item.kind == Item::Kind::kStatus) {
    result.revision = static_cast<kv::Revision>(registers.clock());
    result.compacted = -1;
    result.quota_bytes = registers.quota_bytes();
    result.count = item.keys_only ? 0 : static_cast<int64_t>(registers.live_keys());
    result.used_bytes = item.keys_only ? 0 : registers.used_bytes();
  }
  const size_t start = results.size() + sizeof(uint32_t);
  results.resize(start);
  kv::append_result(results, result);
  store_be(&results[start - sizeof(uint32_t)], static_cast<uint32_t>(results.size() - start));
}

}  // namespace stampede::abd
