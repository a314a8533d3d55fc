#include "sim/describe.h"

#include <cxxabi.h>

#include <cinttypes>
#include <typeinfo>

#include "enclave/protocols/abd/abd.h"
#include "enclave/protocols/allconcur/allconcur.h"
#include "enclave/protocols/chain/chain.h"
#include "enclave/protocols/raft/raft.h"
#include "enclave/wire/runtime_messages.h"

namespace stampede::sim {
namespace {

constexpr std::array kRequestNames = {"Read",      "Write", "UploadPiece",
                                      "UploadRun", "Probe", "Timeouts"};

std::string short_name(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> full(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  const std::string name = full.get();
  return name.substr(name.rfind(':') + 1);
}

class Printer {
 public:
  template <class Message>
  void message(const Message& value) {
    line += short_name(typeid(Message));
    put(value);
    line += ' ';
  }

  void request(const Request& value) {
    if (!value.valid()) return put("malformed");
    line += kRequestNames.at(raw(value.type) - raw(ClientMessage::kRead));
    line += text("(number %" PRIu64 ", attempt %u, floor %" PRIu64 ", seen %" PRIu64 ", %zu B)",
                 raw(value.number), value.attempt, raw(value.floor), raw(value.seen.slot),
                 value.body.bytes.size());
  }

  void put(const char* words) { line += words; }

  std::string line;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
      line += std::to_string(static_cast<uint64_t>(value));
    } else {
      line += '(';
      std::apply([this](const auto&... fields) { (this->item(fields), ...); }, value.fields());
      line += ')';
    }
  }
  template <class T>
  void put(const std::vector<T>& values) {
    line += '[';
    for (const T& value : values) item(value);
    line += ']';
  }
  template <class T>
  void put(const std::optional<T>& value) {
    value ? put(*value) : put("-");
  }
  template <size_t N>
  void put(const std::array<uint8_t, N>& bytes) {
    line += text("%02x%02x", bytes[0], bytes[1]);
  }
  void put(bool value) { line += value ? "yes" : "no"; }
  void put(ByteView bytes) { line += text("%zu B", bytes.size()); }
  void put(const ViewNumber& view) { line += describe(view); }
  void put(const LogPoint& point) { line += describe(point); }
  void put(const Member& member) { line += text("%u.%u", raw(member.id), raw(member.incarnation)); }

  template <class T>
  void item(const T& value) {
    if (line.back() != '(' && line.back() != '[') line += ", ";
    put(value);
  }
};

template <class... Sets, class Print>
bool print_any(Reader& reader, const Print& print) {
  return ((reader.remaining() > 0 && Sets::has_next(reader) && Sets::dispatch_one(reader, print)) ||
          ...);
}

}  // namespace

std::string describe(const Wiretap& wiretap, ByteView packet) {
  const auto opened = wiretap.open(packet);
  if (!opened) return text("junk of %zu B", packet.size());
  const Header& header = opened->header;
  const ByteView plain = opened->plain;

  Printer printer;
  if (header.stamp.epoch != Epoch{}) {
    printer.line = text("stamp %u:%u ", raw(header.stamp.epoch), header.stamp.sequence);
  }
  const auto print = [&](const auto& message) { printer.message(message); };
  bool whole = true;
  if (header.key_tag() == kKnockTag) {
    printer.put(header.kind == PacketKind::kReply ? "Welcome" : "Knock");
  } else if (header.kind == PacketKind::kPeer || header.kind == PacketKind::kBroadcast) {
    for (Reader reader(plain); whole && reader.remaining() > 0;) {
      whole = print_any<PeerMessages, RuntimeMessages, raft::Messages, chain::Messages,
                        allconcur::Messages, abd::Messages>(reader, print);
    }
    if (!whole) printer.put("the application's own, or ");
  } else if (header.kind == PacketKind::kReply) {
    whole = MessagesToClient::dispatch(plain, print);
  } else if (header.kind != PacketKind::kRelayed && !plain.empty() &&
             plain[0] >= raw(ClientMessage::kLocate)) {
    whole = MessagesToReplica::dispatch(plain, print);
  } else {
    Record record;
    whole =
        header.kind == PacketKind::kRelayed ? decode(plain, record) : decode(plain, record.request);
    if (whole) printer.request(record.request);
  }
  if (!whole) printer.put("malformed");
  return printer.line;
}

std::string describe(const ViewNumber& view) {
  return text("v%" PRIu64 "/%u.%u", view.round, raw(view.leader), raw(view.incarnation));
}

std::string describe(const LogPoint& point) {
  return text("%" PRIu64 ":%02x%02x", raw(point.slot), point.digest[0], point.digest[1]);
}

std::string describe_standing(const ReplicaStatus& status) {
  std::string line = text("%s%s in %s, epoch %u, fast set", kRoleNames.at(raw(status.role)),
                          status.suspicious ? " (suspicious)" : "", describe(status.view).c_str(),
                          raw(status.epoch));
  for (const ReplicaId id : status.fast_set) line += " " + std::to_string(raw(id));
  return status.problem.empty() ? line : line + ": " + status.problem;
}

std::string describe(const ReplicaStatus& status) {
  return text("log %" PRIu64 "..%" PRIu64 ", committed %" PRIu64 ", executed %" PRIu64 ", ",
              raw(status.log_start), raw(status.log_end), raw(status.committed.slot),
              raw(status.executed)) +
         describe_standing(status);
}

}  // namespace stampede::sim
