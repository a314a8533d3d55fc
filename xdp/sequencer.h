// The groups that a sequencer holds, and the rules for changing them, whatever moves the packets.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "enclave/wire/ids.h"
#include "host/transport/udp_address.h"
#include "xdp/group.h"

namespace stampede {

using MacAddress = std::array<uint8_t, STAMPEDE_MAC_ADDRESS_BYTES>;
using Outcomes = std::array<uint64_t, STAMPEDE_OUTCOMES>;

struct GroupMember {
  UdpAddress address;
  MacAddress mac{};
  std::string link;
};

struct GroupPlan {
  GroupId id{};
  Epoch epoch{};
  std::array<uint8_t, STAMPEDE_STAMP_KEY_BYTES> key{};
  uint32_t first_number = 1;
  UdpAddress address;
  std::vector<GroupMember> members;
};

stampede_endpoint to_endpoint(UdpAddress address);

// The plan as the data path holds it, without the members' links.
stampede_group to_group(const GroupPlan& plan);

// What moves the packets. A call that fails throws, with a line for the user, and changes nothing.
class DataPath {
 public:
  virtual ~DataPath() = default;

  virtual void listen(UdpAddress address) = 0;
  virtual void stop_listening(UdpAddress address) = 0;
  // Replaces any earlier epoch in one step.
  virtual void install(const GroupPlan& plan) = 0;
  virtual void uninstall(GroupId group) = 0;

  virtual uint64_t next_number(GroupId group) const = 0;
  virtual Outcomes outcomes() const = 0;
};

class Sequencer {
 public:
  struct GroupStatus {
    GroupId id;
    Epoch epoch;
    uint64_t next_number;
  };

  explicit Sequencer(DataPath& path) : path_(path) {}

  // Throws, with a line for the user, and then the group is as it was.
  void program(const GroupPlan& plan);
  void remove(GroupId group);

  std::vector<GroupStatus> groups() const;
  Outcomes outcomes() const { return path_.outcomes(); }

 private:
  struct Held {
    Epoch epoch;
    UdpAddress address;
  };

  void check(const GroupPlan& plan) const;
  void retain(UdpAddress address);
  void release(UdpAddress address);

  DataPath& path_;
  std::map<GroupId, Held> held_;
  std::map<uint64_t, size_t> groups_at_;  // By packed address.
};

}  // namespace stampede
