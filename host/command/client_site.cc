#include "host/command/client_site.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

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

// As Process.state() in controlplane/stampede/dev/processes.py tells a process from a later one.
bool is_running(const nlohmann::json& record, const fs::path& process) {
  constexpr int kFieldsToStartTime = 20;
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::string stat;
  std::getline(std::ifstream(process / "stat"), stat, '\0');
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string started;
  for (int i = 0; i < kFieldsToStartTime; ++i) fields >> started;
  return record.at("boot") == boot && record.at("started").dump() == started;
}

// False if that network is down.
bool enter_client_network(const fs::path& cluster) {
  const auto holder = nlohmann::json::parse(std::ifstream(cluster / "run/client-network.json"),
                                            nullptr, /*allow_exceptions=*/false);
  if (holder.is_discarded()) return false;
  if (holder.is_null()) return true;  // It is our own.
  const fs::path process = fs::path("/proc") / holder.at("pid").dump();
  const Descriptor network(open((process / "ns/net").c_str(), O_RDONLY | O_CLOEXEC));
  const int error = network.get() < 0 ? errno : 0;
  // Checked after the open, in case the pid changes hands.
  if (error == ENOENT || !is_running(holder, process)) return false;
  errno = error;
  const std::string what = "cannot enter the cluster's network";
  or_throw(setns(or_throw(network.get(), what), CLONE_NEWNET), what);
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
