// The Ed25519 key with which a host shows that it is the one enrolled as a replica.
#pragma once

#include <memory>
#include <string>

#include "enclave/wire/bytes.h"

struct evp_pkey_st;

namespace stampede {

class HostCredential {
 public:
  // From a PEM file that only its owner can read. Throws std::runtime_error.
  explicit HostCredential(const std::string& path);

  Bytes sign(ByteView message) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace stampede
