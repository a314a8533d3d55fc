#include "enclave/crypto/aead.h"

#include <gtest/gtest.h>
#include <openssl/evp.h>

#include <random>

namespace stampede {
namespace {

// The cipher text and then the tag.
Bytes seal(Aead& aead, uint64_t nonce, ByteView associated, ByteView plain) {
  Bytes sealed(plain.size() + kTagBytes);
  aead.seal(nonce, associated, plain, sealed.data(), &sealed[plain.size()]);
  return sealed;
}

std::optional<Bytes> open_in_place(Aead& aead, uint64_t nonce, ByteView associated, Bytes text) {
  const size_t size = text.size() - kTagBytes;
  if (!aead.open(nonce, associated, {text.data(), size}, &text[size], text.data())) return {};
  text.resize(size);
  return text;
}

Bytes seal_with_evp(const Key& key, uint64_t nonce, ByteView associated, ByteView plain) {
  const Bytes iv = encode(uint32_t{0}, nonce);
  Bytes sealed(plain.size() + kTagBytes);
  EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
  int written = 0;
  EVP_EncryptInit_ex(context, EVP_aes_256_gcm(), nullptr, key.data(), iv.data());
  EVP_EncryptUpdate(context, nullptr, &written, associated.data(),
                    static_cast<int>(associated.size()));
  EVP_EncryptUpdate(context, sealed.data(), &written, plain.data(), static_cast<int>(plain.size()));
  EVP_EncryptFinal_ex(context, sealed.data(), &written);
  EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kTagBytes, &sealed[plain.size()]);
  EVP_CIPHER_CTX_free(context);
  return sealed;
}

// Test cases 13 and 14 of McGrew and Viega's GCM specification: its AES-256 cases whose nonce
// starts with four zero bytes.
TEST(Aead, MatchesPublishedVectors) {
  Aead aead(Key{});
  EXPECT_EQ(seal(aead, 0, {}, {}),
            encode(uint64_t{0x530f8afbc74536b9}, uint64_t{0xa963b4f1c4cb738b}));
  EXPECT_EQ(seal(aead, 0, {}, Bytes(16)),
            encode(uint64_t{0xcea7403d4d606b6e}, uint64_t{0x074ec5d3baf39d18},
                   uint64_t{0xd0d1c8a799996bf0}, uint64_t{0x265b98b5d48ab919}));
}

TEST(Aead, MatchesEvpAtEverySize) {
  std::mt19937_64 random;
  Bytes noise(5000);
  for (uint8_t& byte : noise) byte = static_cast<uint8_t>(random());
  Key key;
  std::memcpy(key.data(), noise.data(), key.size());
  Aead aead(key);
  for (size_t size = 0; size < 4200; ++size) {
    const uint64_t nonce = random();
    const ByteView associated = ByteView(noise).sub(7, random() % 70);
    const ByteView plain = ByteView(noise).sub(random() % 64, size);
    const Bytes sealed = seal(aead, nonce, associated, plain);
    ASSERT_TRUE(sealed == seal_with_evp(key, nonce, associated, plain)) << size;
    ASSERT_TRUE(open_in_place(aead, nonce, associated, sealed) == plain.copy()) << size;
  }
}

TEST(Aead, RefusesAnyChangeAndStillWorksAfterwards) {
  Aead aead(Key{1});
  Aead other(Key{2});
  const Bytes associated{1, 2, 3};
  for (const size_t size : {0, 37, 2100}) {
    const Bytes plain(size, 'p');
    const Bytes sealed = seal(aead, 9, associated, plain);
    for (size_t i = 0; i < sealed.size(); ++i) {
      Bytes altered = sealed;
      altered[i] ^= 0x80;
      ASSERT_FALSE(open_in_place(aead, 9, associated, altered)) << size << " " << i;
    }
    EXPECT_FALSE(open_in_place(aead, 10, associated, sealed));
    EXPECT_FALSE(open_in_place(aead, 9, {}, sealed));
    EXPECT_FALSE(open_in_place(other, 9, associated, sealed));
    EXPECT_TRUE(open_in_place(aead, 9, associated, sealed) == plain);
  }
}

}  // namespace
}  // namespace stampede
