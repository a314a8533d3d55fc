// The data path as an XDP program. Every kernel object is held by a descriptor of this process, so
// the program is detached and freed however the process ends.
#pragma once

#include <memory>

#include "host/transport/descriptor.h"
#include "xdp/sequencer.h"

struct bpf_object;

namespace stampede {

class XdpPath final : public DataPath {
 public:
  // Loads the programs, and also the optional ones that `extra_programs` names.
  explicit XdpPath(const std::vector<const char*>& extra_programs = {});

  // Lets members be reached through an interface.
  void add_link(const std::string& name);
  // Also stamps what arrives on it, in native mode.
  void attach(const std::string& name);

  int program_fd(const char* name) const;

  void listen(UdpAddress address) override;
  void stop_listening(UdpAddress address) override;
  void install(const GroupPlan& plan) override;
  void uninstall(GroupId group) override;
  uint64_t next_number(GroupId group) const override;
  Outcomes outcomes() const override;

 private:
  struct Installed {
    Descriptor state;
    uint32_t fanout = 0;
    std::vector<uint32_t> links;  // Of each copy.
  };

  int map_fd(const char* name) const;
  uint32_t add_fanout(const std::vector<uint32_t>& links);

  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  std::map<std::string, uint32_t> links_;  // Interface indexes.
  std::vector<Descriptor> attachments_;
  std::map<GroupId, Installed> installed_;
};

}  // namespace stampede
