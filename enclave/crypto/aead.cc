// OpenSSL 3's EVP interface spends longer on setting a nonce and fetching a tag than on encrypting
// a small message. So messages of a packet's size go straight to OpenSSL's GCM mode (modes.h),
// which gets all the AES blocks that it will ask for from one call to OpenSSL's AES.
#include "enclave/crypto/aead.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/modes.h>

namespace stampede {
namespace {

constexpr size_t kBlockBytes = 16;
constexpr size_t kIvBytes = 12;
// Past this, EVP's single pass over the message makes up for its overhead.
constexpr size_t kMaxSmallBytes = 2048;

using Iv = std::array<uint8_t, kIvBytes>;
using Tag = std::array<uint8_t, kTagBytes>;

class Cipher {
 public:
  Cipher(const EVP_CIPHER* cipher, const Key& key) : context_(EVP_CIPHER_CTX_new()) {
    STAMPEDE_CHECK(context_ != nullptr);
    STAMPEDE_CHECK(EVP_EncryptInit_ex(context_, cipher, nullptr, key.data(), nullptr) == 1);
  }
  ~Cipher() { EVP_CIPHER_CTX_free(context_); }
  Cipher(const Cipher&) = delete;
  Cipher& operator=(const Cipher&) = delete;

  EVP_CIPHER_CTX* context() const { return context_; }

  void update(ByteView in, uint8_t* out) const {
    if (in.empty()) return;
    int written = 0;
    STAMPEDE_CHECK(in.size() <= INT32_MAX);
    STAMPEDE_CHECK(
        EVP_CipherUpdate(context_, out, &written, in.data(), static_cast<int>(in.size())) == 1);
  }

 private:
  EVP_CIPHER_CTX* context_;
};

}  // namespace

class Aead::Engine {
 public:
  explicit Engine(const Key& key)
      : key_(key), aes_(EVP_aes_256_ecb(), key), gcm_(CRYPTO_gcm128_new(this, &one_block)) {
    STAMPEDE_CHECK(gcm_ != nullptr);
  }
  ~Engine() {
    CRYPTO_gcm128_release(gcm_);
    OPENSSL_cleanse(key_.data(), key_.size());
  }

  // Writes `tag` if it encrypts, and otherwise checks it.
  bool run(bool encrypt, uint64_t nonce, ByteView associated, ByteView in, uint8_t* out, Tag& tag) {
    Iv iv{};
    store_be(iv.data() + 4, nonce);
    return in.size() <= kMaxSmallBytes ? run_small(encrypt, iv, associated, in, out, tag)
                                       : run_large(encrypt, iv, associated, in, out, tag);
  }

 private:
  using Block = uint8_t __attribute__((vector_size(kBlockBytes)));

  bool run_small(bool encrypt, const Iv& iv, ByteView associated, ByteView in, uint8_t* out,
                 Tag& tag) {
    // Counter 1 masks the tag, and the message takes the counters after it.
    std::array<Block, 1 + kMaxSmallBytes / kBlockBytes> blocks;
    static_assert(blocks.size() <= UINT8_MAX && kMaxSmallBytes % kBlockBytes == 0);
    const size_t count = 1 + (in.size() + kBlockBytes - 1) / kBlockBytes;
    Block counter{};
    std::memcpy(&counter, iv.data(), kIvBytes);
    Block one{};
    one[kBlockBytes - 1] = 1;
    for (size_t i = 0; i < count; ++i) blocks[i] = counter += one;
    auto* bytes = reinterpret_cast<uint8_t*>(blocks.data());
    aes_.update({bytes, count * kBlockBytes}, bytes);

    ready_ = blocks.data();
    CRYPTO_gcm128_setiv(gcm_, iv.data(), iv.size());
    STAMPEDE_CHECK(associated.empty() ||
                   CRYPTO_gcm128_aad(gcm_, associated.data(), associated.size()) == 0);
    const auto crypt = encrypt ? CRYPTO_gcm128_encrypt_ctr32 : CRYPTO_gcm128_decrypt_ctr32;
    STAMPEDE_CHECK(crypt(gcm_, in.data(), out, in.size(), &many_blocks) == 0);
    ready_ = nullptr;
    if (!encrypt) return CRYPTO_gcm128_finish(gcm_, tag.data(), tag.size()) == 0;
    CRYPTO_gcm128_tag(gcm_, tag.data(), tag.size());
    return true;
  }

  bool run_large(bool encrypt, const Iv& iv, ByteView associated, ByteView in, uint8_t* out,
                 Tag& tag) {
    if (!whole_gcm_) whole_gcm_.emplace(EVP_aes_256_gcm(), key_);
    EVP_CIPHER_CTX* context = whole_gcm_->context();
    STAMPEDE_CHECK(EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, iv.data(), encrypt) == 1);
    whole_gcm_->update(associated, nullptr);
    whole_gcm_->update(in, out);
    const auto pass_tag = [&](int direction) {
      return EVP_CIPHER_CTX_ctrl(context, direction, kTagBytes, tag.data()) == 1;
    };
    int written = 0;
    return (encrypt || pass_tag(EVP_CTRL_GCM_SET_TAG)) &&
           EVP_CipherFinal_ex(context, tag.data(), &written) == 1 &&
           (!encrypt || pass_tag(EVP_CTRL_GCM_GET_TAG));
  }

  const Block* ready_for(const uint8_t* counter) const {
    return ready_ + counter[kBlockBytes - 1] - 1;
  }

  // GCM calls these two for its AES. Outside a message it asks only for its hash key.
  static void one_block(const uint8_t* in, uint8_t* out, const void* self) {
    const auto& engine = *static_cast<const Engine*>(self);
    if (engine.ready_ == nullptr) return engine.aes_.update({in, kBlockBytes}, out);
    std::memcpy(out, engine.ready_for(in), kBlockBytes);
  }
  static void many_blocks(const uint8_t* in, uint8_t* out, size_t count, const void* self,
                          const uint8_t* counter) {
    const Block* masks = static_cast<const Engine*>(self)->ready_for(counter);
    for (size_t i = 0; i < count; ++i) {
      Block block;
      std::memcpy(&block, in + i * kBlockBytes, kBlockBytes);
      block ^= masks[i];
      std::memcpy(out + i * kBlockBytes, &block, kBlockBytes);
    }
  }

  Key key_;
  Cipher aes_;
  const Block* ready_ = nullptr;  // The encrypted counters of the message that is running.
  GCM128_CONTEXT* gcm_;
  std::optional<Cipher> whole_gcm_;  // Made for the first large message.
};

void Aead::Free::operator()(Engine* engine) const { delete engine; }

Aead::Aead(const Key& key) : engine_(new Engine(key)) {}

void Aead::seal(uint64_t nonce, ByteView associated, ByteView plain, uint8_t* sealed,
                uint8_t* tag) {
  Tag made;
  STAMPEDE_CHECK(engine_->run(true, nonce, associated, plain, sealed, made));
  std::memcpy(tag, made.data(), kTagBytes);
}

bool Aead::open(uint64_t nonce, ByteView associated, ByteView sealed, const uint8_t* tag,
                uint8_t* plain) {
  Tag expected;
  std::memcpy(expected.data(), tag, kTagBytes);
  return engine_->run(false, nonce, associated, sealed, plain, expected);
}

}  // namespace stampede
