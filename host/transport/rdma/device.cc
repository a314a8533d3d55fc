#include "host/transport/rdma/device.h"

#include <fcntl.h>

namespace stampede::rdma {
namespace {

constexpr size_t kMaxGids = 1024;
constexpr uint8_t kHopLimit = 64;

}  // namespace

Device::Device(uint32_t ip, const RdmaOptions& options) {
  open(ip, options);
  read_port(options);
  events_ = own(ibv_create_comp_channel(context_.get()), ibv_destroy_comp_channel,
                "make an RDMA completion channel");
  or_throw(fcntl(events_->fd, F_SETFL, O_NONBLOCK), "cannot set up an RDMA completion channel");
}

void Device::open(uint32_t ip, const RdmaOptions& options) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(&count),
                                                                     ibv_free_device_list);
  if (devices == nullptr || count == 0) {
    throw std::runtime_error(
        "there is no RDMA device: it takes a RoCE NIC or the rdma_rxe module, and "
        "ibverbs-providers");
  }
  std::string names;
  bool named = options.device.empty();
  for (int i = 0; i < count; ++i) {
    const std::string name = ibv_get_device_name(devices.get()[i]);
    names += (i == 0 ? "" : ", ") + name;
    if (!options.device.empty() && name != options.device) continue;
    named = true;
    context_ = own(ibv_open_device(devices.get()[i]), ibv_close_device, "open RDMA device " + name);
    if (find_gid(ip, options)) return;
  }
  if (!named) throw std::runtime_error("no RDMA device is named " + options.device + ": " + names);
  const std::string address = UdpAddress{ip}.text();
  throw std::runtime_error(
      "no RoCEv2 GID of " + (options.device.empty() ? names : options.device) + " is the address " +
      address.substr(0, address.find(':')) +
      (options.port || options.gid_index ? ", at the port and index that are set" : ""));
}

bool Device::find_gid(uint32_t ip, const RdmaOptions& options) {
  std::vector<ibv_gid_entry> entries(kMaxGids);
  entries.resize(
      std::max<ssize_t>(0, ibv_query_gid_table(context_.get(), entries.data(), kMaxGids, 0)));
  const ibv_gid wanted = gid_of(ip);
  for (const ibv_gid_entry& entry : entries) {
    if (entry.gid_type == IBV_GID_TYPE_ROCE_V2 && entry.gid_index <= UINT8_MAX &&
        std::memcmp(entry.gid.raw, wanted.raw, sizeof wanted.raw) == 0 &&
        options.port.value_or(entry.port_num) == entry.port_num &&
        options.gid_index.value_or(entry.gid_index) == entry.gid_index) {
      port_ = entry.port_num;
      gid_index_ = entry.gid_index;
      return true;
    }
  }
  return false;
}

void Device::read_port(const RdmaOptions& options) {
  const std::string name =
      "port " + std::to_string(port_) + " of " + ibv_get_device_name(context_->device);
  ibv_port_attr port{};
  if (ibv_query_port(context_.get(), port_, &port) != 0 || port.state != IBV_PORT_ACTIVE) {
    throw std::runtime_error("RDMA " + name + " is not active");
  }
  mtu_ = port.active_mtu;
  if (!options.mtu) return;
  const size_t most = mtu_bytes();
  while (mtu_ > IBV_MTU_512 && mtu_bytes() > *options.mtu) mtu_ = static_cast<ibv_mtu>(mtu_ - 1);
  if (mtu_bytes() != *options.mtu) {
    throw std::runtime_error("the RDMA MTU of " + name + " must be a power of two from 512 to " +
                             std::to_string(most));
  }
}

ibv_ah_attr Device::path_to(uint32_t ip) const {
  ibv_ah_attr path{};
  path.is_global = 1;
  path.port_num = port_;
  path.grh.dgid = gid_of(ip);
  path.grh.sgid_index = gid_index_;
  path.grh.hop_limit = kHopLimit;
  return path;
}

// ::ffff:a.b.c.d
ibv_gid Device::gid_of(uint32_t ip) {
  ibv_gid gid{};
  store_be(gid.raw + 8, uint64_t{0xffff} << 32 | ip);
  return gid;
}

Domain::Domain(const Device& device)
    : domain_(
          own(ibv_alloc_pd(device.context()), ibv_dealloc_pd, "make an RDMA protection domain")) {}

Region Domain::make_region(size_t size, unsigned access) const {
  Bytes bytes(size);
  auto keys = own(ibv_reg_mr(get(), bytes.data(), size, access), ibv_dereg_mr,
                  "register memory for RDMA (is `ulimit -l` high enough?)");
  return {std::move(bytes), std::move(keys)};
}

}  // namespace stampede::rdma
