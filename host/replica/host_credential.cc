#include "host/replica/host_credential.h"

#include <openssl/pem.h>

#include <filesystem>

#include "host/replica/text.h"

namespace stampede {

HostCredential::HostCredential(const std::string& path) {
  using std::filesystem::perms;
  const std::string pem = read_file(path, 16 << 10);
  if ((std::filesystem::status(path).permissions() & (perms::group_all | perms::others_all)) !=
      perms::none) {
    throw std::runtime_error(path + " is open to other users: run chmod 600 on it");
  }
  const std::shared_ptr<BIO> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                   BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  key_.reset(PEM_read_bio_PrivateKey(input.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  if (key_ == nullptr || EVP_PKEY_id(key_.get()) != EVP_PKEY_ED25519) {
    throw std::runtime_error(path + " is not an unencrypted Ed25519 private key in PEM form");
  }
}

Bytes HostCredential::sign(ByteView message) const {
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Bytes signature(EVP_PKEY_size(key_.get()));
  size_t size = signature.size();
  STAMPEDE_CHECK(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1);
  STAMPEDE_CHECK(
      EVP_DigestSign(context.get(), signature.data(), &size, message.data(), message.size()) == 1);
  return signature;
}

}  // namespace stampede
