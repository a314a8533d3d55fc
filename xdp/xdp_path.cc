#include "xdp/xdp_path.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <numeric>

asm(".pushsection .rodata\n"
    ".balign 8\n"
    "stampede_bpf_start: .incbin \"" STAMPEDE_BPF_OBJECT
    "\"\n"
    "stampede_bpf_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char stampede_bpf_start[],
    stampede_bpf_end[];

namespace stampede {
namespace {

constexpr uint32_t kOnlyKey = 0;

void update(int map, const void* key, const void* value) {
  or_throw(bpf_map_update_elem(map, key, value, BPF_ANY), "cannot write a BPF map");
}

void lookup(int map, const void* key, void* value) {
  or_throw(bpf_map_lookup_elem(map, key, value), "cannot read a BPF map");
}

Descriptor create_map(bpf_map_type type, const char* name, size_t value_bytes, size_t entries) {
  return Descriptor(
      or_throw(bpf_map_create(type, name, sizeof(uint32_t), value_bytes, entries, nullptr),
               "cannot create a BPF map"));
}

size_t possible_cpus() { return or_throw(libbpf_num_possible_cpus(), "cannot count the CPUs"); }

void read_mac(const std::string& link, uint8_t* mac) {
  const Descriptor any(or_throw(socket(AF_INET, SOCK_DGRAM, 0), "cannot open a socket"));
  ifreq request{};
  link.copy(request.ifr_name, IFNAMSIZ - 1);
  or_throw(ioctl(any.get(), SIOCGIFHWADDR, &request), "cannot read the address of " + link);
  std::memcpy(mac, request.ifr_hwaddr.sa_data, STAMPEDE_MAC_ADDRESS_BYTES);
}

}  // namespace

XdpPath::XdpPath(const std::vector<const char*>& extra_programs)
    : object_(nullptr, bpf_object__close) {
  if (std::getenv("STAMPEDE_BPF_LOG") == nullptr) libbpf_set_print(nullptr);
  bpf_object_open_opts options{sizeof options, "stampede"};
  object_.reset(
      bpf_object__open_mem(stampede_bpf_start, stampede_bpf_end - stampede_bpf_start, &options));
  or_throw(object_ ? 0 : -1, "cannot open the XDP program");
  for (const char* name : extra_programs) {
    bpf_program__set_autoload(bpf_object__find_program_by_name(object_.get(), name), true);
  }
  or_throw(
      bpf_object__load(object_.get()),
      "cannot load the XDP program (it needs root and Linux 6.1; STAMPEDE_BPF_LOG=1 says more)");
}

void XdpPath::add_link(const std::string& name) {
  const uint32_t index = if_nametoindex(name.c_str());
  if (index == 0) throw std::invalid_argument("there is no interface " + name);
  const int last_copies = map_fd("last_copies");
  const size_t value_bytes =
      bpf_map__value_size(bpf_object__find_map_by_name(object_.get(), "last_copies"));
  update(last_copies, &index, Bytes(possible_cpus() * value_bytes).data());
  links_[name] = index;
}

void XdpPath::attach(const std::string& name) {
  add_link(name);
  // Generic XDP would see a whole GSO run as one packet.
  const bpf_link_create_opts options{sizeof options, XDP_FLAGS_DRV_MODE};
  const int index = static_cast<int>(links_.at(name));
  attachments_.emplace_back(
      or_throw(bpf_link_create(program_fd("stampede_in"), index, BPF_XDP, &options),
               "cannot attach to " + name + " in native XDP mode"));
}

int XdpPath::program_fd(const char* name) const {
  return bpf_program__fd(bpf_object__find_program_by_name(object_.get(), name));
}

int XdpPath::map_fd(const char* name) const {
  return bpf_object__find_map_fd_by_name(object_.get(), name);
}

void XdpPath::listen(UdpAddress address) {
  const stampede_endpoint key = to_endpoint(address);
  const uint8_t present = 1;
  update(map_fd("addresses"), &key, &present);
}

void XdpPath::stop_listening(UdpAddress address) {
  const stampede_endpoint key = to_endpoint(address);
  bpf_map_delete_elem(map_fd("addresses"), &key);
}

void XdpPath::install(const GroupPlan& plan) {
  stampede_group group = to_group(plan);
  Installed next;
  for (size_t i = 0; i < plan.members.size(); ++i) {
    const std::string& name = plan.members[i].link;
    const auto link = links_.find(name);
    if (link == links_.end()) {
      throw std::invalid_argument("the sequencer is not attached to \"" + name + "\"");
    }
    group.members[i].link = link->second;
    read_mac(name, group.members[i].link_mac);
    // One multicast frame serves all the members behind a link.
    const bool served = plan.address.port == STAMPEDE_ROCE_PORT &&
                        std::count(next.links.begin(), next.links.end(), link->second) != 0;
    if (!served) next.links.push_back(link->second);
  }

  // Each change to a map of maps waits for every CPU, so a fan-out is kept when it can be.
  const auto old = installed_.find(plan.id);
  const bool replaces = old != installed_.end();
  const bool same_links = replaces && old->second.links == next.links;
  next.fanout = group.fanout = same_links ? old->second.fanout : add_fanout(next.links);

  next.state = create_map(BPF_MAP_TYPE_ARRAY, "stampede_epoch", sizeof group, 1);
  const int state = next.state.get();
  update(state, &kOnlyKey, &group);
  update(map_fd("groups"), &plan.id, &state);
  if (replaces && !same_links) bpf_map_delete_elem(map_fd("fanouts"), &old->second.fanout);
  installed_[plan.id] = std::move(next);
}

uint32_t XdpPath::add_fanout(const std::vector<uint32_t>& links) {
  const Descriptor devmap = create_map(BPF_MAP_TYPE_DEVMAP, "stampede_fanout",
                                       sizeof(bpf_devmap_val), STAMPEDE_MAX_MEMBERS);
  const int fd = devmap.get();
  for (uint32_t i = 0; i < links.size(); ++i) {
    const bpf_devmap_val entry{links[i], {program_fd("stampede_out")}};
    update(fd, &i, &entry);
  }
  std::bitset<STAMPEDE_MAX_GROUPS + 1> taken;
  for (const auto& [id, installed] : installed_) taken.set(installed.fanout);
  uint32_t fanout = 0;
  while (taken.test(fanout)) ++fanout;
  update(map_fd("fanouts"), &fanout, &fd);
  return fanout;
}

void XdpPath::uninstall(GroupId group) {
  bpf_map_delete_elem(map_fd("groups"), &group);
  bpf_map_delete_elem(map_fd("fanouts"), &installed_.at(group).fanout);
  installed_.erase(group);
}

uint64_t XdpPath::next_number(GroupId group) const {
  stampede_group state{};
  lookup(installed_.at(group).state.get(), &kOnlyKey, &state);
  return state.next_number;
}

Outcomes XdpPath::outcomes() const {
  Outcomes outcomes{};
  std::vector<uint64_t> by_cpu(possible_cpus());
  for (uint32_t outcome = 0; outcome < outcomes.size(); ++outcome) {
    lookup(map_fd("counters"), &outcome, by_cpu.data());
    outcomes[outcome] = std::accumulate(by_cpu.begin(), by_cpu.end(), uint64_t{0});
  }
  return outcomes;
}

}  // namespace stampede
