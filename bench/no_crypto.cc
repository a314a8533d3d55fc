// Takes the place of the data path's cryptography, so that a benchmark can show what that costs.
// The linker sends the calls here. The product has no switch for it, and nothing installs it.
#include <cstdio>
#include <cstdlib>

#include "enclave/crypto/aead.h"
#include "enclave/wire/ids.h"

namespace stampede {

// bench/CMakeLists.txt names the same symbols.
void seal_nothing(Aead* aead, uint64_t nonce, ByteView associated, ByteView plain, uint8_t* sealed,
                  uint8_t* tag) asm("__wrap_" STAMPEDE_SEAL);
bool open_nothing(Aead* aead, uint64_t nonce, ByteView associated, ByteView sealed,
                  const uint8_t* tag, uint8_t* plain) asm("__wrap_" STAMPEDE_OPEN);
bool really_open(Aead* aead, uint64_t nonce, ByteView associated, ByteView sealed,
                 const uint8_t* tag, uint8_t* plain) asm("__real_" STAMPEDE_OPEN);
Digest weak_digest(ByteView first, ByteView second) asm("__wrap_" STAMPEDE_SHA256);
Digest real_digest(ByteView first, ByteView second) asm("__real_" STAMPEDE_SHA256);

namespace {

// No real enclave or client takes a packet or a file that has it.
constexpr std::string_view kTag = "NOT ENCRYPTED!!!";
static_assert(kTag.size() == kTagBytes);

void copy(ByteView from, uint8_t* to) {
  if (to != from.data() && !from.empty()) std::memcpy(to, from.data(), from.size());
}

__attribute__((constructor)) void refuse_unless_benchmarking() {
  const char* consent = std::getenv("STAMPEDE_NO_CRYPTO");
  if (consent != nullptr && std::string_view(consent) == "benchmark") return;
  std::fputs(
      "stampede: this program was built without cryptography, for benchmarks only: it protects "
      "nothing, and runs only with STAMPEDE_NO_CRYPTO=benchmark\n",
      stderr);
  std::_Exit(2);
}

}  // namespace

void seal_nothing(Aead* /*aead*/, uint64_t /*nonce*/, ByteView /*associated*/, ByteView plain,
                  uint8_t* sealed, uint8_t* tag) {
  copy(plain, sealed);
  copy(ByteView(kTag), tag);
}

// What the control plane sends is still sealed.
bool open_nothing(Aead* aead, uint64_t nonce, ByteView associated, ByteView sealed,
                  const uint8_t* tag, uint8_t* plain) {
  if (ByteView(tag, kTagBytes).text() != kTag) {
    return really_open(aead, nonce, associated, sealed, tag, plain);
  }
  copy(sealed, plain);
  return true;
}

// The data path's digests have two parts. Those of one, such as a measurement, stay real.
Digest weak_digest(ByteView first, ByteView second) {
  if (second.empty()) return real_digest(first, second);
  std::array<uint64_t, 4> lanes = {first.size(), second.size(), 1, 2};
  const auto mix = [](uint64_t word) {
    word *= 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
  };
  for (const ByteView part : {first, second}) {
    for (size_t at = 0; at < part.size(); at += sizeof lanes) {
      std::array<uint64_t, 4> words{};
      std::memcpy(words.data(), part.data() + at, std::min(sizeof words, part.size() - at));
      for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = mix(lanes[i] ^ words[i]);
    }
  }
  for (size_t i = 0; i < 2 * lanes.size(); ++i) lanes[(i + 1) % 4] += mix(lanes[i % 4]);
  Digest digest;
  std::memcpy(digest.data(), lanes.data(), sizeof lanes);
  return digest;
}

}  // namespace stampede
