#include "enclave/protocols/abd/registers.h"

namespace stampede::abd {
namespace {

constexpr std::string_view kSnapshotFormatChunk = "registers 1";
constexpr uint64_t kRegisterBytes = 192;  // Of enclave memory, beside the key.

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
  const auto found = registers_.find(key.text());
  return found != registers_.end() ? &found->second : nullptr;
}

Copy Registers::open(ByteView key, const Register& held) {
  return {key, held.tag, held.exists ? std::optional(vault_.open(held.value)) : std::nullopt};
}

std::pair<Register&, bool> Registers::merge(const Copy& copy) {
  auto place = registers_.lower_bound(copy.key.text());
  if (place == registers_.end() || place->first != copy.key.text()) {
    place = registers_.emplace_hint(place, copy.key.text(), Register{});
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
