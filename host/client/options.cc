#include "host/client/options.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "enclave/crypto/sha256.h"
#include "host/hex.h"
#include "host/transport/rdma/options_json.h"

namespace stampede {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int kVersion = 1;
constexpr size_t kMaxFileBytes = 64 << 10;

std::string read_small_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxFileBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  }
  text.resize(file.gcount());
  if (text.size() > kMaxFileBytes) throw std::runtime_error(path.string() + " is over 64 KiB");
  return text;
}

Key read_key(const fs::path& path) {
  const std::string text = read_small_file(path);
  if ((fs::status(path).permissions() & fs::perms::others_all) != fs::perms::none) {
    throw std::runtime_error("other users can open the key " + path.string() + ": chmod 600 it");
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string digits;
  std::istringstream(text.substr(text.rfind(kByteOrderMark, 0) == 0 ? kByteOrderMark.size() : 0)) >>
      digits;
  const Bytes bytes = parse_hex(digits).value_or(Bytes());
  Key key;
  if (bytes.size() != key.size()) {
    throw std::runtime_error("wrong key: " + path.string() + " must hold 64 hexadecimal digits");
  }
  std::copy(bytes.begin(), bytes.end(), key.begin());
  return key;
}

uint32_t number(const Json& object, const std::string& name, uint32_t least = 0,
                uint32_t most = UINT32_MAX) {
  const Json& value = object.at(name);
  if (!value.is_number_unsigned() || value < least || value > most) {
    throw std::invalid_argument(name + " must be a whole number from " + std::to_string(least) +
                                " to " + std::to_string(most));
  }
  return value;
}

bool has(const Json& object, const char* name) {
  return object.contains(name) && !object[name].is_null();
}

UdpAddress address(const Json& text) { return UdpAddress::parse(text.get<std::string>()); }

TransportOptions parse_network(const Json& file) {
  TransportOptions network;
  if (has(file, "rdma")) network.rdma = parse_rdma_options(file["rdma"]);
  if (has(file, "bind")) network.listen = address(file["bind"]);
  if (has(file, "group_address")) network.group = address(file["group_address"]);
  for (const Json& replica : file.at("replicas")) {
    network.replicas[ReplicaId{number(replica, "id")}] = address(replica.at("address"));
  }
  if (network.replicas.empty() || network.replicas.size() > kMaxReplicas) {
    throw std::invalid_argument("it must list 1 to " + std::to_string(kMaxReplicas) + " replicas");
  }
  return network;
}

std::string seen_file_name(const std::string& cluster_id) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (cluster_id.empty() || !std::all_of(cluster_id.begin(), cluster_id.end(), plain)) {
    throw std::invalid_argument("cluster_id must be made of letters, digits, - and _");
  }
  return cluster_id + ".seen";
}

ClientOptions parse(const Json& file, const fs::path& directory) {
  if (number(file, "version") != kVersion) {
    throw std::invalid_argument("this client reads only version " + std::to_string(kVersion));
  }
  ClientOptions options;
  options.network = parse_network(file);
  options.core.group = GroupId{number(file, "group")};
  options.core.client = ClientId{number(file, "client")};
  if (has(file, "packet_bytes")) {
    options.core.packet_bytes = number(file, "packet_bytes", kMinPacketBytes, kMaxPacketBytes);
  }
  options.seen_path =
      directory / file.value("state_dir", "client-state") / seen_file_name(file.at("cluster_id"));

  const fs::path key_path = directory / file.at("key_file").get<std::string>();
  options.core.key = read_key(key_path);
  // Replicas give no answer to a wrong key, so this is the only quick way to tell.
  if (has(file, "key_sha256") &&
      parse_hex(file["key_sha256"].get<std::string>()) != encode(sha256(options.core.key))) {
    throw std::runtime_error("wrong key: " + key_path.string() + " is not for this cluster");
  }
  return options;
}

}  // namespace

ClientOptions ClientOptions::load(const std::string& path) {
  if (!fs::exists(path)) throw std::runtime_error("no cluster: " + path + " does not exist");
  try {
    return parse(Json::parse(read_small_file(path)), fs::path(path).parent_path());
  } catch (const Json::parse_error& error) {  // Its text quotes the file, which might be a key.
    throw std::runtime_error(path + " is not valid JSON, at byte " + std::to_string(error.byte));
  } catch (const Json::exception& error) {
    const std::string text = error.what();  // "[json.exception.id] cause"
    throw std::runtime_error(path + ":" + text.substr(text.find(']') + 1));
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(path + ": " + error.what());
  }
}

}  // namespace stampede
