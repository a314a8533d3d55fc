#include "enclave/store/vault.h"

namespace stampede::store {
namespace {

struct SizeClass {
  size_t index;
  size_t slot_bytes;
};

// Steps of 16 bytes up to 512, then 16 steps to each doubling: at most a sixteenth is wasted.
SizeClass size_class(size_t bytes) {
  const unsigned top_bit = 63 - __builtin_clzll((bytes - 1) | 256);
  const unsigned shift = top_bit - 4;
  const size_t steps = ((bytes - 1) >> shift) + 1;
  return {size_t{shift - 4} * 16 + steps, steps << shift};
}

uint8_t* room_in(Bytes& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace

Vault::Vault(HostMemory& host, Random& random) : host_(host), aead_(random.draw<Key>()) {}

void Vault::seal(ByteView plain, SealedValue& value) {
  STAMPEDE_CHECK(plain.size() <= kMaxValueBytes);
  value = {};
  if (plain.empty()) return;
  Slab& slab = slab_for(plain.size());
  if (!slab.allocate(value.slot)) {
    fault_ = "the host has no memory left for values";
    return;
  }
  value.nonce = ++last_nonce_;
  value.size = static_cast<uint32_t>(plain.size());
  uint8_t* inside = room_in(sealed_, plain.size() + kTagBytes);
  aead_.seal(value.nonce, {}, plain, inside, inside + plain.size());
  std::memcpy(slab.address(value.slot), inside, plain.size() + kTagBytes);
}

ByteView Vault::open(const SealedValue& value) {
  if (value.size == 0 || fault_ != nullptr) return {};
  uint8_t* inside = room_in(opened_, value.size + kTagBytes);
  Untrusted(slab_for(value.size).address(value.slot), value.size + kTagBytes).copy_to(inside);
  const ByteView text(inside, value.size);
  if (aead_.open(value.nonce, {}, text, inside + value.size, inside)) return text;
  fault_ = "a value in host memory was altered";
  return {};
}

void Vault::moved(SealedValue& value) {
  if (value.size != 0) slab_for(value.size).set_owner(value.slot);
}

void Vault::prefetch(const SealedValue& value, bool to_open) {
  if (value.size == 0) return;
  Slab& slab = slab_for(value.size);
  to_open ? slab.prefetch_bytes(value.slot) : slab.prefetch_owner(value.slot);
}

void Vault::release(const SealedValue& value) {
  if (value.size != 0) slab_for(value.size).release(value.slot);
}

Slab& Vault::slab_for(size_t value_bytes) {
  const auto [index, slot_bytes] = size_class(value_bytes + kTagBytes);
  if (index >= slabs_.size()) slabs_.resize(index + 1);
  if (!slabs_[index]) slabs_[index] = std::make_unique<Slab>(host_, slot_bytes);
  return *slabs_[index];
}

}  // namespace stampede::store
