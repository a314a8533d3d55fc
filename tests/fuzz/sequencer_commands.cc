// The sequencer's control socket, one request a line, and then its stamping of the same bytes.
// Links: stampede_sequencer

#include "xdp/commands.h"

namespace stampede {
namespace {

class PathWithoutSockets final : public DataPath {
 public:
  void listen(UdpAddress) override {}
  void stop_listening(UdpAddress) override {}
  void install(const GroupPlan& plan) override { groups[plan.id] = to_group(plan); }
  void uninstall(GroupId group) override { STAMPEDE_CHECK(groups.erase(group) == 1); }
  uint64_t next_number(GroupId group) const override { return groups.at(group).next_number; }
  Outcomes outcomes() const override { return {}; }

  std::map<GroupId, stampede_group> groups;
};

constexpr std::string_view kFirstRequest =
    R"({"op":"program","group":1,"epoch":1,"key":[1,2,3,4,5,6,7,8],"first_number":4294967295,)"
    R"("address":"127.0.0.1:1","members":[{"address":"127.0.0.1:2","mac":[0,0,0,0,0,0],"link":""}]})";

void fuzz(ByteView input) {
  PathWithoutSockets path;
  Sequencer sequencer(path);
  STAMPEDE_CHECK(run_command(sequencer, kFirstRequest) == "{}");
  for (std::string_view rest = input.text(); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    STAMPEDE_CHECK(run_command(sequencer, line).find('\n') == std::string::npos);
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  STAMPEDE_CHECK(sequencer.groups().size() == path.groups.size());

  if (input.size() < STAMPEDE_HEADER_BYTES) return;
  for (auto& [id, group] : path.groups) {
    Bytes header = input.sub(input.size() - STAMPEDE_HEADER_BYTES).copy();
    if (stampede_sequence(&group, header.data()) == STAMPEDE_STAMPED) {
      STAMPEDE_CHECK(stampede_stamp_verify(header.data(), group.key));
    }
  }
}

}  // namespace
}  // namespace stampede

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  stampede::fuzz({data, size});
  return 0;
}
