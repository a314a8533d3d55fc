#include "host/command/client_site.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "host/transport/descriptor.h"

namespace stampede {
namespace {

namespace fs = std::filesystem;

// The names in this file are those of controlplane/stampede/directory.py.
bool is_dev(const fs::path& directory) { return fs::exists(directory / "dev.json"); }

// The control plane's user could not open the files that a client run by root would leave.
bool is_another_users(const fs::path& directory) {
  struct stat state{};
  return stat((directory / "controlplane/state.db").c_str(), &state) == 0 &&
         state.st_uid != geteuid();
}

// False if that network is down.
bool enter_client_network(const fs::path& cluster) {
  const auto record = nlohmann::json::parse(std::ifstream(cluster / "run/client-network.json"),
                                            nullptr, /*allow_exceptions=*/false);
  if (record.is_discarded()) return false;
  if (record.is_null()) return true;  // It is our own.
  const Descriptor network(
      open(record.at("path").get<std::string>().c_str(), O_RDONLY | O_CLOEXEC));
  if (network.get() < 0 && errno == ENOENT) return false;
  const std::string what = "cannot enter the cluster's network";
  struct stat found{};
  or_throw(fstat(or_throw(network.get(), what), &found), what);
  if (found.st_ino != record.at("inode")) return false;  // The path names a pid, which was reused.
  or_throw(setns(network.get(), CLONE_NEWNET), what);
  return true;
}

}  // namespace

std::optional<fs::path> enter_client_site(const fs::path& directory) {
  if (directory.empty()) return std::nullopt;
  fs::path config = directory / "client.json";
  if (!fs::exists(config)) config = directory / "client/client.json";
  if (!fs::exists(config)) return std::nullopt;

  const fs::path parent = fs::canonical(directory).parent_path();
  const bool issued = !is_dev(directory) && parent.filename() == "clients";
  const fs::path cluster = issued ? parent.parent_path() : directory;
  const bool usable =
      is_dev(cluster) ? enter_client_network(cluster) : !is_another_users(directory);
  return usable ? std::optional(config) : std::nullopt;
}

}  // namespace stampede
