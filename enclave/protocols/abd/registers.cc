#include "enclave/protocols/abd/registers.h"

namespace stampede::abd {
namespace {

constexpr std::string_view kSnapshotFormatChunk = "registers 1";
constexpr uint64_t kRegisterBytes = 224;  // Of enclave memory, beside the key.

class RegisterReader final : public SnapshotReader {
 public:
  explicit RegisterReader(Registers& registers) : registers_(registers) {}

  bool next(size_t size_hint, Bytes& chunk) override {
    if (!std::exchange(begun_, true)) {
      append(chunk, ByteView(kSnapshotFormatChunk));
      return true;
    }
    const size_t before = chunk.size();
    for (; next_ != registers_.all().end() && chunk.size() - before < size_hint; ++next_) {
      Writer{chunk}(registers_.open(ByteView(next_->first), next_->second));
    }
    return chunk.size() > before;
  }

 private:
  Registers& registers_;
  Registers::Map::const_iterator next_ = registers_.all().begin();
  bool begun_ = false;
};

}  // namespace

Register* Registers::find(ByteView key) {
  Map::value_type* found = index_.find(key, index_.hash(key));
  return found != nullptr ? &found->second : nullptr;
}

// Each pass needs what the one before has fetched.
const std::vector<Register*>& Registers::find_all(const std::vector<Held>& keys, bool to_open) {
  hashes_.clear();
  found_.clear();
  for (const Held& each : keys) index_.prefetch(hashes_.emplace_back(index_.hash(each.key)));
  for (const uint64_t hash : hashes_) {
    if (const Map::value_type* item = index_.guess(hash)) {
      __builtin_prefetch(item);
      __builtin_prefetch(&item->second.stable);
    }
  }
  for (const uint64_t hash : hashes_) {
    if (const Map::value_type* item = index_.guess(hash)) {
      __builtin_prefetch(item->first.data());
      if (to_open && item->second.exists) vault_.prefetch(item->second.value, true);
    }
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    Map::value_type* item = index_.find(keys[i].key, hashes_[i]);
    found_.push_back(item != nullptr ? &item->second : nullptr);
  }
  return found_;
}

Copy Registers::open(ByteView key, const Register& held) {
  return {key, held.tag, held.exists ? std::optional(vault_.open(held.value)) : std::nullopt};
}

std::pair<Register&, bool> Registers::merge(const Copy& copy) {
  Map::value_type* place = index_.find(copy.key, index_.hash(copy.key));
  if (place == nullptr) {
    place = &*registers_.emplace(copy.key.text(), Register{}).first;
    index_.add(*place);
    resident_bytes_ += copy.key.size() + kRegisterBytes;
  }
  Register& held = place->second;
  if (copy.tag <= held.tag || fault() != nullptr) return {held, false};
  if (held.exists) {
    --live_keys_;
    used_bytes_ -= copy.key.size() + held.value.size;
    vault_.release(held.value);
  }
  held = {copy.tag, copy.value.has_value()};
  if (copy.value) {
    vault_.seal(*copy.value, held.value);
    ++live_keys_;
    used_bytes_ += copy.key.size() + copy.value->size();
  }
  raise_clock(copy.tag.slot);
  return {held, true};
}

bool Registers::has_room_for(const Copy& copy) {
  const uint64_t bytes = copy.value ? copy.key.size() + copy.value->size() : 0;
  const bool key_fits =
      resident_bytes_ + copy.key.size() + kRegisterBytes <= settings_.resident_bytes;
  if (key_fits && used_bytes_ + bytes <= settings_.quota_bytes) return true;
  const Register* held = find(copy.key);
  if (held == nullptr) return key_fits && bytes == 0;
  const uint64_t freed = held->exists ? copy.key.size() + held->value.size : 0;
  return bytes <= freed || used_bytes_ + bytes - freed <= settings_.quota_bytes;
}

bool Registers::merge_all(ByteView copies) {
  return for_each_copy(copies, [this](const Copy& copy) { merge(copy); });
}

std::unique_ptr<SnapshotReader> Registers::snapshot() {
  return std::make_unique<RegisterReader>(*this);
}

bool Registers::restore(ByteView chunk) {
  if (format_restored_) return merge_all(chunk);
  format_restored_ = chunk.text() == kSnapshotFormatChunk;
  return format_restored_;
}

}  // namespace stampede::abd
