#include "host/replica/options.h"

#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "host/replica/text.h"
#include "host/transport/rdma/options_json.h"

namespace stampede {
namespace {

using nlohmann::json;
using std::filesystem::path;

constexpr size_t kMaxFileBytes = 64 << 10;

std::string text_of(const json& value) {
  if (!value.is_string()) throw std::invalid_argument("expected a string");
  return value.get<std::string>();
}

ReplicaId replica_id(const std::string& digits) {
  uint32_t id = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, id);
  if (error != std::errc() || stop != end) throw std::invalid_argument("expected a replica id");
  return ReplicaId{id};
}

void set(ReplicaOptions& options, const std::string& name, const json& value, const path& base) {
  if (name == "replica") {
    options.replica = replica_id(value.is_number() ? value.dump() : "");
  } else if (name == "listen") {
    options.network.listen = UdpAddress::parse(text_of(value));
  } else if (name == "group_address") {
    options.network.group = UdpAddress::parse(text_of(value));
  } else if (name == "replicas") {
    if (!value.is_object()) throw std::invalid_argument("expected an address for each replica id");
    for (const auto& [id, address] : value.items()) {
      options.network.replicas[replica_id(id)] = UdpAddress::parse(text_of(address));
    }
  } else if (name == "rdma") {
    options.network.rdma = parse_rdma_options(value);
  } else if (name == "data_dir") {
    options.data_dir = base / text_of(value);
  } else if (name == "control_socket") {
    options.control_socket = base / text_of(value);
  } else if (name == "controlplane") {
    constexpr std::string_view kUnix = "unix:";
    const std::string text = text_of(value);
    options.controlplane = text.rfind(kUnix, 0) == 0
                               ? StreamAddress((base / text.substr(kUnix.size())).string())
                               : StreamAddress(UdpAddress::parse(text));
  } else if (name == "owner_key") {
    options.owner_key = key_from_hex(text_of(value));
  } else if (name == "credential") {
    options.credential = base / text_of(value);
  } else if (name == "authority") {
    options.authority = base / text_of(value);
  } else if (name == "tee") {
    options.open_enclave = value == "openenclave";
    if (!options.open_enclave && value != "simulated") {
      throw std::invalid_argument(R"(expected "simulated" or "openenclave")");
    }
  } else if (name == "enclave_image") {
    options.enclave_image = base / text_of(value);
  } else if (name == "allow_simulation") {
    if (!value.is_boolean()) throw std::invalid_argument("expected true or false");
    options.allow_simulation = value.get<bool>();
  } else {
    throw std::invalid_argument("no such setting");
  }
}

json parse_object(const std::string& file) {
  try {
    json settings = json::parse(read_file(file, kMaxFileBytes));
    if (!settings.is_object()) throw std::runtime_error(file + ": expected a JSON object");
    return settings;
  } catch (const json::parse_error& error) {
    throw std::runtime_error(file + ": not JSON at byte " + std::to_string(error.byte));
  }
}

}  // namespace

ReplicaOptions load_options(const std::string& file) {
  const json settings = parse_object(file);
  ReplicaOptions options;
  options.network.packet_bytes =
      kMaxPacketBytes;  // Only the enclave is told the cluster's setting.
  options.enclave_image =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("stampede-enclave.signed");
  for (const auto& [name, value] : settings.items()) {
    try {
      set(options, name, value, path(file).parent_path());
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(file + ": \"" + name + "\": " + error.what());
    }
  }
  if (options.network.rdma) options.network.rdma->self = options.replica;
  for (const char* name : {"replica", "listen", "replicas", "data_dir", "control_socket",
                           "controlplane", "owner_key", "credential", "authority", "tee"}) {
    if (!settings.contains(name)) throw std::runtime_error(file + ": \"" + name + "\" is missing");
  }
  return options;
}

}  // namespace stampede
