// One port of an RDMA device, with the RoCEv2 address that this process uses on it.
#pragma once

#include <infiniband/verbs.h>

#include "host/transport/descriptor.h"
#include "host/transport/rdma/rdma_transport.h"

namespace stampede::rdma {

template <class T>
using Owned = std::unique_ptr<T, int (*)(T*)>;

// Takes the result of a verb that makes an object, or throws "cannot <what>: <reason>".
template <class T>
Owned<T> own(T* object, int (*destroy)(T*), const std::string& what) {
  if (object == nullptr) throw std::system_error(errno, std::generic_category(), "cannot " + what);
  return {object, destroy};
}

// Memory that the device can reach. It only ever holds sealed packets and their lengths.
struct Region {
  Bytes bytes;
  Owned<ibv_mr> keys;

  ibv_sge piece(size_t offset, size_t size) const {
    return {reinterpret_cast<uintptr_t>(&bytes[offset]), static_cast<uint32_t>(size), keys->lkey};
  }
};

class Device {
 public:
  Device(uint32_t ip, const RdmaOptions& options);

  ibv_ah_attr path_to(uint32_t ip) const;
  static ibv_gid gid_of(uint32_t ip);

  ibv_context* context() const { return context_.get(); }
  // Its descriptor never blocks.
  ibv_comp_channel* events() const { return events_.get(); }
  uint8_t port() const { return port_; }
  ibv_mtu mtu() const { return mtu_; }
  size_t mtu_bytes() const { return size_t{128} << mtu_; }

 private:
  void open(uint32_t ip, const RdmaOptions& options);
  bool find_gid(uint32_t ip, const RdmaOptions& options);
  void read_port(const RdmaOptions& options);

  Owned<ibv_context> context_{nullptr, nullptr};
  Owned<ibv_comp_channel> events_{nullptr, nullptr};
  uint8_t port_ = 0;
  uint8_t gid_index_ = 0;
  ibv_mtu mtu_{};
};

// The key of a region works only through queue pairs of its domain. So each queue pair has its own,
// or a peer that learnt the key of another's ring could write there.
class Domain {
 public:
  explicit Domain(const Device& device);

  Region make_region(size_t size, unsigned access) const;
  ibv_pd* get() const { return domain_.get(); }

 private:
  const Owned<ibv_pd> domain_;
};

}  // namespace stampede::rdma
