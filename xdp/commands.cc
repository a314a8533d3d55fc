#include "xdp/commands.h"

#include <nlohmann/json.hpp>

namespace stampede {
namespace {

using Json = nlohmann::json;

constexpr std::array<const char*, STAMPEDE_OUTCOMES> kOutcomeNames = {
    "stamped", "forwarded", "malformed", "unknown_group", "already_stamped", "exhausted"};

// The library would cut a number down to size without a word.
template <class T>
T read_number(const Json& value) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() > std::numeric_limits<T>::max()) {
    throw std::invalid_argument("a number in the request is out of range");
  }
  return value.get<T>();
}

template <size_t N>
void read_bytes(const Json& list, std::array<uint8_t, N>& bytes) {
  if (list.size() != N) throw std::invalid_argument("a key or a MAC address has the wrong length");
  for (size_t i = 0; i < N; ++i) bytes[i] = read_number<uint8_t>(list.at(i));
}

UdpAddress read_address(const Json& holder) {
  return UdpAddress::parse(holder.at("address").get<std::string>());
}

GroupId read_group(const Json& request) {
  return GroupId{read_number<uint32_t>(request.at("group"))};
}

GroupPlan read_plan(const Json& request) {
  GroupPlan plan;
  plan.id = read_group(request);
  plan.epoch = Epoch{read_number<uint32_t>(request.at("epoch"))};
  read_bytes(request.at("key"), plan.key);
  plan.first_number = read_number<uint32_t>(request.at("first_number"));
  plan.address = read_address(request);
  for (const Json& from : request.at("members")) {
    GroupMember& member = plan.members.emplace_back();
    member.address = read_address(from);
    read_bytes(from.at("mac"), member.mac);
    member.link = from.at("link").get<std::string>();
  }
  return plan;
}

Json status(const Sequencer& sequencer) {
  Json reply = {{"groups", Json::array()}};
  for (const auto& [id, epoch, next_number] : sequencer.groups()) {
    reply["groups"].push_back({{"group", id}, {"epoch", epoch}, {"next_number", next_number}});
  }
  const Outcomes outcomes = sequencer.outcomes();
  for (size_t i = 0; i < outcomes.size(); ++i) reply["counters"][kOutcomeNames[i]] = outcomes[i];
  return reply;
}

Json run(Sequencer& sequencer, const Json& request) {
  const auto op = request.at("op").get<std::string>();
  if (op == "status") return status(sequencer);
  if (op == "program") {
    sequencer.program(read_plan(request));
  } else if (op == "remove") {
    sequencer.remove(read_group(request));
  } else {
    throw std::invalid_argument("the operations are program, remove and status");
  }
  return Json::object();
}

}  // namespace

std::string run_command(Sequencer& sequencer, std::string_view request) {
  Json reply;
  try {
    reply = run(sequencer, Json::parse(request));
  } catch (const Json::exception&) {
    reply = {{"error", "the request is not JSON with the expected fields"}};
  } catch (const std::exception& error) {
    reply = {{"error", error.what()}};
  }
  return reply.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace stampede
